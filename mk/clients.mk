# Real clients through the gate, under Docker and Kubernetes. The tests make the targets "software" and "kubernetes".

.PHONY: test-clients test-gate-limits

test-clients:
	@command -v npm >/dev/null || scripts/need deb:npm
	$(LANE) -tags lane ./integration/clients

# Drives each of the gate's limits to its edge, past it and back, and all of them at once.
test-gate-limits:
	$(LANE) -tags lane -run Limit ./integration/gate
