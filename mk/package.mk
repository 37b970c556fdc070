# What is shipped. docs/installing.md says how each is used.

ARCH = $(NATIVE_ARCH)
NATIVE_ARCH = $(shell $(GO) env GOHOSTARCH)
TRIPLET = $(patsubst amd64,x86_64,$(patsubst arm64,aarch64,$(ARCH)))-linux-gnu
IMAGE ?= localhost/hardened-installer:$(VERSION)
DIST ?= build/dist
PROGRAMS = build/programs/$(ARCH)

.PHONY: package other-package image programs cross-tools test-install

ifneq ($(ARCH),$(NATIVE_ARCH))
FOREIGN = $(CURDIR)/build/libseccomp-$(ARCH)
CROSS = GOARCH=$(ARCH) CC=$(TRIPLET)-gcc PKG_CONFIG_SYSROOT_DIR=$(FOREIGN) PKG_CONFIG_LIBDIR=$(FOREIGN)/usr/lib/$(TRIPLET)/pkgconfig

cross-tools: | $(FOREIGN)
	@scripts/need deb:gcc-$(subst _,-,$(TRIPLET)) deb:libc6-dev-$(ARCH)-cross

# Unpacked, so that dpkg needs no foreign architecture. Debian 12's links with any later C library.
$(FOREIGN):
	@case $(ARCH) in amd64 | arm64) ;; *) echo "ARCH is amd64 or arm64." >&2; exit 1 ;; esac
	@scripts/need deb:mmdebstrap
	rm -rf $@.part && mkdir -p build
	mmdebstrap --quiet --variant=extract --architectures=$(ARCH) --include=libseccomp-dev bookworm $@.part $$(scripts/debian-mirror)
	mv $@.part $@
endif

programs: web cross-tools
	$(CROSS) $(MAKE) build BIN=$(PROGRAMS)

package: programs
	scripts/package $(PROGRAMS) $(VERSION) $(ARCH) $(DIST)

other-package:
	$(MAKE) package ARCH=$(filter-out $(NATIVE_ARCH),amd64 arm64)

image: programs
	GOARCH=$(ARCH) CGO_ENABLED=0 $(GO) build -ldflags '-s -w' -o $(PROGRAMS)/ ./deploy/installer
	scripts/installer-image $(PROGRAMS) $(IMAGE) $(ARCH) $(DIST)/hardened-installer-$(VERSION)-$(ARCH).tar

test-install:
	@scripts/need test deb:git deb:systemd deb:zsh deb:fish
	$(LANE) -tags lane ./integration/installing
