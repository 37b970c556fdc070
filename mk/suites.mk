# Other people's test suites, with runc beside us. They are pinned in a module of their own.

SUITE_TOOLS := integration/suites/tools
SUITE_GO = CGO_ENABLED=0 $(GO) -C $(SUITE_TOOLS)
RUNTIME_TOOLS := github.com/opencontainers/runtime-tools

.PHONY: test-suites test-critest test-oci critest oci-validation

test-suites: test-critest test-oci

# critest is a test binary, so `go tool` cannot run it.
build/suites/critest: $(SUITE_TOOLS)/go.mod
	$(SUITE_GO) test -c -vet=off -o $(CURDIR)/$@ sigs.k8s.io/cri-tools/cmd/critest
	@touch $@

build/suites/euid: integration/suites/critest/euid/main.go
	CGO_ENABLED=0 $(GO) build -tags lane -ldflags '-s -w' -o $@ ./$(<D)

critest: containerd build/suites/critest build/suites/euid

test-critest:
	$(call both-ways,$(LANE) -v -tags lane ./integration/suites/critest)

build/suites/oci/runtimetest: $(SUITE_TOOLS)/go.mod
	rm -rf $(@D)
	$(SUITE_GO) build -ldflags '-s -w' -o $(CURDIR)/$(@D)/ $(RUNTIME_TOOLS)/validation/... $(RUNTIME_TOOLS)/cmd/runtimetest

oci-validation: build/suites/oci/runtimetest
	@scripts/need test

test-oci:
	$(LANE) -v -tags lane ./integration/suites/oci
