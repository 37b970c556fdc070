# The steps of real builds: by Debian 13's Docker with buildx, and by buildkitd.

BUILDKIT_VERSION := v0.33.1

.PHONY: test-builds test-builds-guest builders

# Its go.mod has exclusions, so `go install` refuses it from outside.
build/buildkit/buildkitd:
	$(GO) mod download github.com/moby/buildkit@$(BUILDKIT_VERSION)
	CGO_ENABLED=0 $(GO) -C $$($(GO) env GOMODCACHE)/github.com/moby/buildkit@$(BUILDKIT_VERSION) \
		build -mod=readonly -ldflags '-s -w' -o $(CURDIR)/$(@D)/ ./cmd/buildctl ./cmd/buildkitd \
		./frontend/dockerfile/cmd/dockerfile-frontend

build/buildx/bin/docker-buildx:
	micromamba create -qy -p $(CURDIR)/build/buildx -c conda-forge docker-buildx=0.34.1

build/builds/root:
	$(call bootstrap,python3-pip python3-setuptools curl ca-certificates sudo)
	mv $@.part $@

builders: build/docker26 build/runsc13 build/builds/root build/buildkit/buildkitd build/buildx/bin/docker-buildx
	@scripts/need test deb:containernetworking-plugins deb:openssh-client deb:runsc

test-builds:
	$(LANE) -tags lane ./integration/builds

# The drop-in under systemd as pid 1, with cgroup v2.
test-builds-guest: build/guest-trixie/disk rig build/buildx/bin/docker-buildx
	@scripts/need deb:qemu-system-x86 deb:qemu-utils
	rm -rf build/job-builds
	install -D -t build/job-builds/bin $(BIN)/*
	install -D -t build/job-builds/build build/probe build/buildx/bin/docker-buildx
	cp go.mod integration/builds/systemd/job build/job-builds
	$(GO) test -c -tags $(TAGS),guest -o build/job-builds ./integration/builds/systemd
	CPUS=1 APPEND='norandmaps systemd.mask=apparmor.service' scripts/guest-run $(<D) build/job-builds
