# The integration tests on Debian's arm64 kernel, in an emulated guest.

# Each gets a boot of its own, as it would get a private host.
ARM64_PACKAGES ?= integration task gate shim sandbox
# The four protections, the lifecycle, and whatever else knows a system call's number or a register.
ARM64_TESTS ?= $(shell grep -v '^\#' integration/arm64-tests | paste -sd '|')
JOB_ARM64 = build/job-arm64

.PHONY: test-arm64 arm64-job

build/guest-arm64/disk:
	@scripts/need deb:mmdebstrap deb:e2fsprogs deb:kmod deb:cpio deb:xz-utils
	scripts/guest-image-arm64 trixie $(@D)

# The control is the guest's own runc.
arm64-job: cross-tools
	rm -rf $(JOB_ARM64)
	$(CROSS) $(MAKE) build BIN=$(JOB_ARM64)/bin
	GOARCH=arm64 CGO_ENABLED=0 $(GO) build -ldflags '-s -w' -o $(JOB_ARM64)/build/ ./integration/probe
	ln -s /usr/sbin/runc $(JOB_ARM64)/build/runc
	cp -r --parents go.mod examples $(JOB_ARM64)
	$(CROSS) CGO_ENABLED=1 $(GO) test -c -vet=off -tags $(TAGS) -ldflags '$(STATIC)' -o $(JOB_ARM64) \
		$(patsubst %/integration,%,$(ARM64_PACKAGES:%=./integration/%))
	echo 'uname -srm; export TMPDIR=/var/tmp HARDENED_PRIVATE_HOST=inside HARDENED_TEST_SLOWDOWN=4' >$(JOB_ARM64)/job
	echo 'exec "./$$(cat package).test" -test.v -test.timeout=170m -test.run="^($(ARM64_TESTS))$$"' >>$(JOB_ARM64)/job

# Emulation is quicker with one CPU, and with code at the same addresses each time.
test-arm64: build/guest-arm64/disk
	@scripts/need deb:qemu-system-arm deb:qemu-utils
	$(MAKE) arm64-job ARCH=arm64
	for package in $(ARM64_PACKAGES); do \
		echo $$package >$(JOB_ARM64)/package && \
		CPUS=1 APPEND=norandmaps scripts/guest-run $(<D) $(JOB_ARM64) || failed=1; \
	done; exit $${failed:-0}
