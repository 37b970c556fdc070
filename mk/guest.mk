# The integration tests on Debian's own kernels, with systemd, cgroup v2 and AppArmor: 6.1 in bookworm, 6.12 in trixie.

GUESTS ?= bookworm trixie
GUEST_TESTS := ./integration $(addprefix ./integration/,gate task shim faults gvisor escapes policy users privileges lasting)
# Each gets a boot of its own, as it would get a private host.
GUEST_PACKAGES ?= $(notdir $(GUEST_TESTS))
# For the test program, such as -test.run=Docker.
GUESTFLAGS ?=

.PHONY: test-guest test-guest-critest test-deb-guest guest-job
.PRECIOUS: build/guest-%/disk

test-guest: $(addprefix test-guest-,$(GUESTS))

build/guest-%/disk:
	@scripts/need deb:mmdebstrap deb:e2fsprogs
	scripts/guest-image $* $(@D)

# A guest is disposable, so the tests use it as it is, with no private host. They need a disk, which /tmp may not be.
guest-job: rig build/fetch
	rm -rf build/job
	install -D -t build/job/bin $(BIN)/*
	install -D -t build/job/build build/runc build/probe build/fetch
	cp -r --parents go.mod examples internal/authoring/cases/testdata build/job
	$(GO) test -c -tags guest -o build/job $(GUEST_TESTS)
	echo 'uname -sr; dockerd --version; export TMPDIR=/var/tmp HARDENED_PRIVATE_HOST=inside HARDENED_TEST_SLOWDOWN=4' >build/job/job
	echo 'export HARDENED_TEST_SHIM=$(if $(word 2,$(SHIM)),,$(SHIM))' >>build/job/job
	echo 'exec "./$$(cat package).test" -test.v -test.timeout=170m "$(or $(GUESTFLAGS),-test.run=.)"' >>build/job/job

test-guest-%: build/guest-%/disk guest-job
	@scripts/need deb:qemu-system-x86 deb:qemu-utils
	for package in $(GUEST_PACKAGES); do echo $$package >build/job/package && scripts/guest-run $(<D) build/job || exit; done

# What private users add to a start on a kernel that cannot id-map an overlay.
bench-guest-%: build/guest-%/disk guest-job
	@scripts/need deb:qemu-system-x86 deb:qemu-utils
	$(GO) build -o build/job ./integration/bench
	sed -i '$$c exec ./bench -only users -rounds 40' build/job/job
	scripts/guest-run $(<D) build/job

# critest under our default profile, with containerd 2. It is compared with what runc passed in the last test-critest.
test-guest-critest: GUESTFLAGS = -test.run=Critest/default
test-guest-critest: guest-job critest $(GUESTS:%=build/guest-%/disk)
	@scripts/need deb:qemu-system-x86 deb:qemu-utils
	install -D -t build/job/build/containerd build/containerd/*
	install -D -t build/job/build/suites build/suites/critest build/suites/euid build/suites/TestCritest-runc.json
	install -D -t build/job/cni $(addprefix /usr/lib/cni/,bridge host-local loopback portmap)
	$(GO) test -c -tags lane -o build/job ./integration/suites/critest
	sed -i '1i cp -r cni /usr/lib' build/job/job
	echo critest >build/job/package
	for guest in $(GUESTS); do scripts/guest-run build/guest-$$guest build/job || exit; done

# The .deb under systemd as pid 1, over two boots. It is upgraded from the release's own package.
# Emulation is quicker with one CPU, with code at the same addresses each time, and with no AppArmor profile but Docker's.
test-deb-guest: build/guest-trixie/disk rig build/release/bin/hardened
	@scripts/need deb:qemu-system-x86 deb:qemu-utils
	rm -rf build/job-deb
	install -D -t build/job-deb/build build/probe
	cp go.mod integration/deb/job build/job-deb
	cd build/release && scripts/package bin 0.1.0 amd64 $(CURDIR)/build/job-deb/released
	scripts/package $(BIN) 99.0.0 amd64 build/job-deb/new
	$(GO) test -c -tags $(TAGS),guest -o build/job-deb ./integration/deb
	CPUS=1 APPEND='norandmaps systemd.mask=apparmor.service' scripts/guest-run $(<D) build/job-deb 2
