# The proofs that take longer than `make test`.

# The simulation's seeds, such as SEEDS=17-17 for one.
SEEDS ?= 0-9999
SOAK_TIME ?= 30m

.PHONY: simulate safeguards soak bench-scale

simulate:
	cd server/internal/transport && SHUTTLE_SEEDS=$(SEEDS) go test -tags invariants -run '^TestSimulated' -timeout 0

# Takes out each safeguard in turn, and requires its tests to fail.
safeguards:
	cd internal/safeguards && SHUTTLE_FULL_SIZE=1 go test -timeout 30m

soak:
	cd internal/stress && SHUTTLE_SOAK=$(SOAK_TIME) go test -run '^TestASoak' -timeout 0

bench-scale:
	go test ./internal/stress -run '^$$' -bench . -benchtime 3x -timeout 30m
