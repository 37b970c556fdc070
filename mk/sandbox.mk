# The sandbox service with Debian 13's compilers and interpreters: every language, and 1,000 mixed runs.

.PHONY: test-sandbox bubblewrap

# The tests are their own sandboxes' launcher, in a root that has other libraries.
test-sandbox: software
	$(LANE) -tags $(TAGS),lane -ldflags '$(STATIC)' ./integration/sandbox

bench: bubblewrap

bubblewrap:
	@scripts/need deb:bubblewrap
