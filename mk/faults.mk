# Crashes, upgrades, full disks and floods. `make test` runs the same tests, with fewer rounds.

SEEDS ?= 1 2 3

.PHONY: test-faults

test-faults:
	@scripts/need test
	for seed in $(SEEDS); do $(LANE) -v ./integration/faults -seed=$$seed -long || exit; done
