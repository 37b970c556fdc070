# The pages in docs/guides, followed as they are written. `make test` leaves out Compose, builds and Kubernetes.

.PHONY: test-guides guide-tools

# What the guides expect of their reader's machine.
guide-tools:
	@scripts/need test deb:python3 deb:curl deb:jq deb:openssl

test-guides:
	$(LANE) -tags lane ./integration/guides
