# Real clients through the gate, under Docker and Kubernetes. The tests make the targets "software" and "kubernetes".

.PHONY: test-clients

test-clients:
	$(LANE) -tags lane ./integration/clients
