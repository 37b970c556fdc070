# A Docker Compose stack with a brokered key, on Debian 13's Docker. Its image is made of build/software/root.

.PHONY: test-compose compose

build/compose/bin/docker-compose:
	micromamba create -qy -p $(CURDIR)/build/compose -c conda-forge docker-compose=5

compose: software build/compose/bin/docker-compose

test-compose: build/docker26
	$(call both-ways,HARDENED_TEST_DOCKER=$(CURDIR)/$< $(LANE) -tags lane ./integration/compose)
