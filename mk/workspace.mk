# The profile workspace: sudo and apt in a Debian 13 image, and the other tests once more under it.

.PHONY: test-workspace

# The image has no compiler. The mirror has one, with all of its dependencies that the image lacks.
build/workspace/root:
	@scripts/need deb:apt-utils
	install -d -m 700 $(@D) $(@D)/mirror
	$(call bootstrap,sudo passwd gdb-minimal procps,--customize-hook='APT_CONFIG=$$MMDEBSTRAP_APT_CONFIG \
		apt-get install -qqy --download-only -o Dir::Cache::archives=$(CURDIR)/$(@D)/mirror tcc libc6-dev')
	cd $(@D)/mirror && apt-ftparchive packages . >Packages && apt-ftparchive release . >Release
	mv $@.part $@
