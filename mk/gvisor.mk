# `make test` runs the tests of the protections under gVisor. This lane adds the rest of Docker's, the shim and a newer runsc.

.PHONY: test-gvisor

test-gvisor: build/docker26 build/runsc13
	@scripts/need test
	$(LANE) -tags lane -run Gvisor ./integration
	HARDENED_TEST_DOCKER=$(CURDIR)/$< HARDENED_TEST_SHIM=true $(LANE) -p 1 -tags lane -run 'Gvisor|BothIsolations' ./integration ./integration/gvisor
	HARDENED_TEST_RUNSC=$(CURDIR)/build/runsc13/usr/bin/runsc $(LANE) ./integration/gvisor
	HARDENED_TEST_RUNSC=$(CURDIR)/build/runsc13/usr/bin/runsc $(LANE) -run TestProcesses/gvisor ./integration/lasting

# Debian 13's.
build/runsc13:
	@scripts/need deb:mmdebstrap
	rm -rf $@.part && mkdir -p $(@D)
	mmdebstrap --quiet --variant=extract --include=runsc trixie $@.part $$(scripts/debian-mirror)
	mv $@.part $@

build/fetch: integration/gvisor/testdata/fetch/main.go
	CGO_ENABLED=0 $(GO) build -ldflags '-s -w' -o $@ ./$(<D)
