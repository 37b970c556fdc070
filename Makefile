# docs/development.md lists the targets. Those of the slower lanes are in mk/.

PREFIX ?= /usr/local
VERSION ?= $(shell git describe --tags --dirty 2>/dev/null || echo 0.1.0-dev)
COMMIT ?= $(shell git rev-parse --short=12 HEAD 2>/dev/null || echo unknown)

# sudo resets PATH, and Go is often not in what is left.
GO ?= $(shell scripts/find-go)
export PATH := $(dir $(GO)):$(PATH):/usr/sbin:/sbin
# Builds and tests share -trimpath, so that each package is compiled once for both.
export GOFLAGS += -buildvcs=false -trimpath

TAGS := seccomp,runc_nocriu,urfave_cli_no_docs,netgo,osusergo
STATIC := -s -w -linkmode external -extldflags -static
STAMP := -X hardened/internal/version.Number=$(VERSION) -X hardened/internal/version.Commit=$(COMMIT)
BIN ?= bin
COMMANDS := $(notdir $(wildcard cmd/*))
# What a client of the sandbox service imports, on any system. Their tests need Linux.
PORTABLE := ./sandbox/client ./policy ./hooks/record

.PHONY: build install uninstall demo test lint bench fuzz generate clean rig

build:
	@scripts/need build
	CGO_ENABLED=1 $(GO) build -tags $(TAGS) -ldflags '$(STATIC) $(STAMP)' -o $(BIN)/ $(addprefix ./cmd/,$(filter-out hardenedd,$(COMMANDS)))
	CGO_ENABLED=0 $(GO) build -ldflags '-s -w $(STAMP)' -o $(BIN)/ ./cmd/hardenedd

install: build
	install -D -t $(DESTDIR)$(PREFIX)/bin $(addprefix $(BIN)/,$(COMMANDS))

uninstall:
	rm -f $(addprefix $(DESTDIR)$(PREFIX)/bin/,$(COMMANDS))

build/probe: $(wildcard integration/probe/*)
	CGO_ENABLED=0 $(GO) build -ldflags '-s -w' -o $@ ./integration/probe

# The control in tests and the peer in benchmarks: the runc whose libcontainer we use, linked as we are.
build/runc: go.mod
	GOBIN=$(CURDIR)/build CGO_ENABLED=1 $(GO) install -tags seccomp,netgo,osusergo -ldflags '$(STATIC)' \
		github.com/opencontainers/runc@$$($(GO) list -m -f '{{.Version}}' github.com/opencontainers/runc)
	@touch $@

# All that the integration tests run.
rig: build build/probe build/runc

demo: build build/probe
	$(GO) run ./integration/demo

# These start no goroutine, and their tests are many times slower with the race detector.
SEQUENTIAL := hardened/policy hardened/internal/isolation hardened/internal/node/budget

test:
	@scripts/need build test base
	$(GO) test -tags $(TAGS) -count=1 -timeout 15m -race $(TESTFLAGS) \
		$$($(GO) list ./... | grep -v /integration | grep -vx $(addprefix -e ,$(SEQUENTIAL)))
	$(GO) test -tags $(TAGS) -count=1 -timeout 15m $(TESTFLAGS) $(SEQUENTIAL) ./integration/...

build/crun/bin/crun:
	micromamba create -qy -p $(CURDIR)/build/crun -c conda-forge crun=1.27

bench: rig containerd software build/crun/bin/crun
	@scripts/need test deb:runsc
	$(GO) run ./integration/bench $(BENCHFLAGS)

# `make test` runs each target's seeds, and a fixed set of their mutants.
FUZZTIME ?= 20s
fuzz:
	git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go' | while IFS=': ' read -r file _ name; do \
		$(GO) test -tags $(TAGS) -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) "./$${file%/*}" || exit; done

build/golangci-lint:
	GOBIN=$(CURDIR)/build $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

# With -trimpath, Go's cache may answer with cgo files of another checkout, which vet then tries to open.
lint: GOFLAGS := $(filter-out -trimpath,$(GOFLAGS))
lint: build/golangci-lint
	@scripts/need build lint
	$(GO) vet -tags $(TAGS),lane,guest,agent ./...
	for system in darwin windows; do for package in $(PORTABLE); do \
		GOOS=$$system $(GO) vet $$(ls $$package/*.go | grep -v '_test\.go$$') || exit; done; done
	build/golangci-lint run --build-tags $(TAGS),lane,guest,agent
	shellcheck .ci/run scripts/* deploy/package/debian/p* deploy/completions/*.bash
	flake8 --max-line-length 120 sandbox/internal/jupyter

# The results are committed, so that building needs no clang.
generate:
	@scripts/need bpf
	$(GO) generate ./...

include mk/*.mk

clean:
	rm -rf bin build
