# E2B's own clients against the service. They need a later Node.js than Debian's.

E2B := integration/e2b
E2B_NPM = PATH=$(CURDIR)/build/node22/bin:$$PATH npm --prefix $(E2B)
E2B_PACKAGES := $(E2B)/node_modules/.package-lock.json

.PHONY: e2b-clients lint-e2b test-e2b need-protoc clean-e2b

build/node22/bin/node:
	micromamba create -qy -p $(CURDIR)/build/node22 -c conda-forge nodejs=22

$(E2B_PACKAGES): $(E2B)/package-lock.json | build/node22/bin/node
	$(E2B_NPM) ci --no-audit --loglevel error

e2b-clients: $(E2B_PACKAGES) build/node22/bin/node

lint-e2b: e2b-clients
	$(E2B_NPM) run -s lint

test-e2b:
	@scripts/need test base
	$(LANE) -v -tags lane ./$(E2B)

# The messages of envd are generated too.
generate: need-protoc
need-protoc:
	@scripts/need deb:protobuf-compiler deb:libprotobuf-dev

clean: clean-e2b
clean-e2b:
	rm -rf $(E2B)/node_modules
