# The profile workspace: sudo and apt in a Debian 13 image, and the other tests once more under it.

.PHONY: test-workspace test-workspace-engines test-workspace-floor test-workspace-software

# The image has no compiler. The mirror has these, with all of their dependencies that the image lacks.
MIRRORED := tcc libc6-dev strace iputils-ping

build/workspace/root:
	@scripts/need deb:apt-utils
	install -d -m 700 $(@D) $(@D)/mirror
	$(call bootstrap,sudo passwd gdb-minimal procps mount,--customize-hook='APT_CONFIG=$$MMDEBSTRAP_APT_CONFIG \
		apt-get install -qqy --download-only -o Dir::Cache::archives=$(CURDIR)/$(@D)/mirror $(MIRRORED)')
	cd $(@D)/mirror && apt-ftparchive packages . >Packages && apt-ftparchive release . >Release
	mv $@.part $@

test-workspace: test-workspace-engines test-workspace-floor

test-workspace-engines: build/docker26 kubernetes
	$(LANE) -tags lane -run Docker ./integration/workspace
	$(call both-ways,HARDENED_TEST_DOCKER=$(CURDIR)/$< $(LANE) -tags lane -run Docker ./integration/workspace)
	$(call both-ways,$(LANE) -tags lane -run Pod ./integration/workspace)

test-workspace-floor:
	@scripts/need test
	for rerun in workspace sudo; do HARDENED_TEST_RERUN=$$rerun $(LANE) ./integration ./integration/escapes || exit; done

test-workspace-software:
	HARDENED_TEST_RERUN=workspace $(LANE) -tags lane ./integration/software
