# The HTTP client of integration/fixes. It is apart from the probe, which must stay small.

build/httpget: $(wildcard integration/fixes/fetch/*)
	CGO_ENABLED=0 $(GO) build -ldflags '-s -w' -o $@ ./integration/fixes/fetch
