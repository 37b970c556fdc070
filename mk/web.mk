# The dashboard. `make build` embeds it once it has been built, and needs no Node itself.

WEB := sandbox/web
NPM = npm --prefix $(WEB)
WEB_PACKAGES := $(WEB)/node_modules/.package-lock.json
WEB_PAGE := sandbox/internal/dashboard/files/built/index.html

.PHONY: web lint-web test-browser clean-web

web: $(WEB_PAGE)

$(WEB_PACKAGES): $(WEB)/package-lock.json
	@command -v npm >/dev/null || scripts/need deb:npm
	@node -e 'const [a, b] = process.versions.node.split("."); process.exit(a * 100 + +b < 2019 ? 1 : 0)' || \
		{ echo "The dashboard needs Node.js 20.19 or later, and this is $$(node --version)." >&2; exit 1; }
	$(NPM) ci --no-audit --loglevel error

$(WEB_PAGE): $(WEB_PACKAGES) $(shell find $(WEB)/src $(WEB)/index.html $(WEB)/vite.config.ts -type f ! -name schema.d.ts)
	$(NPM) run -s build

# The page must be there before it is embedded, also under `make -j web build`.
build: | $(filter web,$(MAKECMDGOALS))

lint-web: $(WEB_PACKAGES)
	$(NPM) run -s lint

# SCREENSHOT=docs/dashboard.png takes that picture anew, in place of the tests.
test-browser: web
	@scripts/need test base
	@command -v chromium >/dev/null || scripts/need deb:chromium
	HARDENED_TEST_SCREENSHOT=$(abspath $(SCREENSHOT)) $(LANE) -v -tags lane ./integration/browser

clean: clean-web
clean-web:
	rm -rf $(WEB)/node_modules $(dir $(WEB_PAGE))
