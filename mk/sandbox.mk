# The sandbox service with Debian 13's compilers and interpreters: every language, and 1,000 mixed runs.
# Then each limit of its API, at its edge and past it.

.PHONY: test-sandbox sandbox-bench

# The tests are their own sandboxes' launcher, in a root that has other libraries.
test-sandbox: software
	$(LANE) -tags $(TAGS),lane -ldflags '$(STATIC)' ./integration/sandbox
	$(LANE) -tags lane -run TestEdge ./integration/sandboxapi

bench: sandbox-bench

sandbox-bench:
	@scripts/need build deb:bubblewrap
	CGO_ENABLED=1 $(GO) build -tags $(TAGS) -ldflags '$(STATIC)' -o build/take ./integration/bench/take
