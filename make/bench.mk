# The benchmarks. docs/benchmarks.md says how to run them.

# Jobs and options for bench, such as BENCH="join-spill --runs 10". Jobs named flink-* are Flink's.
BENCH ?=
# What the link carries in each direction, in the units of tc.
RATE ?= 1gbit

RESULTS := build/perf
# Of the jobs only pyspark needs Python, and it runs unless BENCH starts with the names of others.
PYSPARK = $(if $(filter pyspark all -%,$(firstword $(BENCH) all) $(filter pyspark,$(BENCH))),$(VENV)/installed)
SPARK_BENCH = PYSPARK_PYTHON=$(abspath $(VENV))/bin/python java @$(call perf_arguments,$(SPARK)) bench
SPARK_BENCH_NEEDS = dist/shuttle dist/shuttle-spark-$(SPARK).jar $(call perf_arguments,$(SPARK))

.PHONY: bench bench-spark bench-flink bench-shares bench-link link unlink
.PHONY: bench-worker bench-sort bench-spill bench-sharing

bench: $(if $(strip $(BENCH)),$(if $(filter flink-%,$(BENCH)),bench-flink,bench-spark),bench-spark bench-flink)
	go run ./perf/plot --into $(RESULTS) $(RESULTS)/bench*.json

bench-spark: $(SPARK_BENCH_NEEDS) $(PYSPARK)
	$(SPARK_BENCH) $(BENCH)

bench-flink: dist/shuttle dist/shuttle-flink-$(FLINK).jar $(call flink_perf_arguments,$(FLINK))
	java @$(call flink_perf_arguments,$(FLINK)) $(BENCH)

bench-shares: $(SPARK_BENCH_NEEDS)
	java @$(call perf_arguments,$(SPARK)) shares $(or $(BENCH),tpch)

# Two network namespaces with no way out, and a rate limit between them. These three targets need Linux and root.
link:
	ip netns add shuttle-near
	ip netns add shuttle-far
	ip link add wire netns shuttle-near type veth peer name wire netns shuttle-far
	ip -n shuttle-near address add 10.74.60.1/30 dev wire
	ip -n shuttle-far address add 10.74.60.2/30 dev wire
	for end in shuttle-near shuttle-far; do \
		ip -n $$end link set lo up && ip -n $$end link set wire up && \
		tc -n $$end qdisc add dev wire root tbf rate $(RATE) burst 1mb latency 50ms || exit 1; \
	done

bench-link: $(SPARK_BENCH_NEEDS) $(PYSPARK)
	ip netns exec shuttle-near env $(SPARK_BENCH) --link $(BENCH)

unlink:
	ip netns delete shuttle-near
	ip netns delete shuttle-far

bench-worker: dist/shuttle
	dist/shuttle bench --batch 1MiB
	dist/shuttle bench --batch 4KiB
	dist/shuttle bench --mode sort

bench-sort:
	go test ./sortengine -run '^$$' -bench . -count 7 -benchtime 400ms -timeout 30m

bench-spill: $(HDFS_ARGUMENTS)
	go test ./spill -run '^$$' -bench . -benchtime 31x
	go test ./cmd/shuttle -run '^$$' -bench 'Restart|Cost' -benchtime 1x -timeout 30m

bench-sharing:
	go test ./cmd/shuttle -run '^$$' -bench 'TLS|Isolation' -benchtime 1x
