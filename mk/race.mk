# The integration tests against a monitor, gates and a sandbox service that have the race detector.

.PHONY: test-race race-programs

race-programs: build
	@scripts/need test
	install -D -t build/race $(BIN)/*
	CGO_ENABLED=1 $(GO) build -race -tags $(TAGS) -ldflags '$(STATIC) $(STAMP)' -o build/race/ ./cmd/hardenedd ./cmd/hardened-sandbox ./cmd/hardened-holder

# The detector multiplies a program's memory, so the tests of that are left out.
test-race: race-programs
	HARDENED_TEST_BIN=$(CURDIR)/build/race HARDENED_TEST_SLOWDOWN=2 $(LANE) -p 1 \
		-skip 'KilledForMemory|MemoryStaysNear' $(addprefix ./integration/,gate sandboxapi task faults)
