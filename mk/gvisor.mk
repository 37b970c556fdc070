# `make test` runs the tests of the protections under gVisor. These lanes add the rest of Docker's, and the shim.

.PHONY: test-gvisor

test-gvisor: build/docker26
	@scripts/need test
	$(LANE) -p 1 -tags lane -run Gvisor ./integration
	HARDENED_TEST_DOCKER=$(CURDIR)/$< HARDENED_TEST_SHIM=true $(LANE) -p 1 -tags lane -run 'Gvisor|BothIsolations' ./integration ./integration/gvisor

build/fetch: integration/gvisor/testdata/fetch/main.go
	CGO_ENABLED=0 $(GO) build -trimpath -ldflags '-s -w' -o $@ ./$(<D)
