# Crashes, upgrades, full disks and floods. `make test` runs the same tests, with fewer rounds.

SEEDS ?= 1 2 3

.PHONY: test-faults test-faults-guest

test-faults:
	@scripts/need test
	for seed in $(SEEDS); do $(LANE) -tags lane -v ./integration/faults -seed=$$seed -long || exit; done

# The 6.12 guest is slow, and so takes a sixteenth of the rounds. It alone sets its clock.
test-faults-guest:
	$(MAKE) test-guest GUESTS=trixie GUEST_PACKAGES=faults GUESTFLAGS=-long
