# What holds the product to its releases, beside the tests of api/v1.txt that `make test` runs.

RELEASED := d1e33b8

.PHONY: test-upgrade record-release

# It is built by its own Makefile, from the repository's history.
build/release/bin/hardened:
	rm -rf build/release && mkdir -p build/release
	git archive $(RELEASED) | tar -x -C build/release
	$(MAKE) -C build/release build VERSION=0.1.0 COMMIT=$(RELEASED)

test-upgrade: build/docker26
	@scripts/need test
	$(call both-ways,HARDENED_TEST_DOCKER=$(CURDIR)/$< $(LANE) -tags lane ./integration/upgrade)

# Lists what a release adds to the earlier ones, as in `make record-release RELEASE=v2`.
record-release:
	HARDENED_RECORD_RELEASE=$(or $(RELEASE),$(error name the release with RELEASE)) \
		$(GO) test -tags $(TAGS) -count=1 -run '^TestReleased' ./api ./cmd/... ./sandbox/internal/...
	LC_ALL=C sort -u -o api/$(RELEASE).txt api/$(RELEASE).txt
