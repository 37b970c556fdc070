# Lasting sandboxes.

E2B_PORT ?= 8080
E2B_TOKEN_FILE := /etc/hardened/secrets/e2b

.PHONY: serve-e2b

# From a fresh machine to a service for E2B's clients. The token stays the same from one start to the next.
serve-e2b: install
	@scripts/need base
	@mkdir -p $(dir $(E2B_TOKEN_FILE))
	@umask 077; test -s $(E2B_TOKEN_FILE) || echo e2b_$$(od -An -N20 -tx1 /dev/urandom | tr -d ' \n') >$(E2B_TOKEN_FILE)
	@printf 'export %s\n' E2B_API_URL=http://127.0.0.1:$(E2B_PORT) E2B_SANDBOX_URL=http://127.0.0.1:$(E2B_PORT) \
		E2B_API_KEY=$$(cat $(E2B_TOKEN_FILE))
	@$(PREFIX)/bin/hardened sandbox serve --e2b --listen unix:/run/hardened/sandbox.sock --listen :$(E2B_PORT) \
		--submitter-token-file $(E2B_TOKEN_FILE)
