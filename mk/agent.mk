# Lasting sandboxes at their limits, and all tests of E2B's clients, with an agent's whole job in Debian 13.

.PHONY: test-lasting test-agent

test-lasting:
	@scripts/need test base
	$(LANE) -tags lane ./integration/lasting...

# The toolchain has no compiler. The mirror has one, with all of its dependencies that the toolchain lacks.
build/agent/root:
	@scripts/need deb:apt-utils
	install -d -m 700 $(@D) $(@D)/mirror
	$(call bootstrap,sudo git npm curl ca-certificates procps,--customize-hook='APT_CONFIG=$$MMDEBSTRAP_APT_CONFIG \
		apt-get install -qqy --download-only -o Dir::Cache::archives=$(CURDIR)/$(@D)/mirror tcc libc6-dev')
	cd $(@D)/mirror && apt-ftparchive packages . >Packages && apt-ftparchive release . >Release
	mv $@.part $@

test-agent: build/agent/root build/runsc13
	@scripts/need test
	HARDENED_TEST_RUNSC=$(CURDIR)/build/runsc13/usr/bin/runsc $(LANE) -v -tags lane,agent ./$(E2B)
