# Real jobs on real workers and HDFS under faults, such as: make chaos CHAOS_FAULTS=500 CHAOS_SEED=1

# How long faults are injected, and how many. The first that is reached ends them. With neither, it is 2m.
CHAOS_TIME ?=
CHAOS_FAULTS ?=
# Empty for a random one.
CHAOS_SEED ?=
CHAOS_ENGINES ?= spark flink
# true keeps the logs of a run that passes, too.
CHAOS_KEEP_LOGS ?=

CHAOS_FLINK_SOURCES := $(shell find perf/chaos/flink perf/harness -name target -prune -o -type f -print)

# An engine's argument file, and then its jar.
chaos_spark = $(call perf_arguments,$(SPARK)) dist/shuttle-spark-$(SPARK).jar
chaos_flink = perf/chaos/flink/target/flink-$(FLINK)/chaos.args dist/shuttle-flink-$(FLINK).jar
chaos_engine = $(or $(chaos_$(1)),$(error CHAOS_ENGINES takes spark, flink or both with a space between, not $(1)))
chaos_option = $(if $(strip $(2)),--$(1)='$(strip $(2))')

.PHONY: chaos lint-chaos format-chaos clean-chaos

chaos: build/chaos dist/shuttle $(HDFS_ARGUMENTS) $(foreach engine,$(CHAOS_ENGINES),$(call chaos_engine,$(engine)))
	@build/chaos --shuttle=dist/shuttle --hdfs=$(HDFS_ARGUMENTS) \
		$(foreach engine,$(CHAOS_ENGINES),$(join --$(engine)= --$(engine)-jar=,$(call chaos_engine,$(engine)))) \
		$(call chaos_option,time,$(CHAOS_TIME)) $(call chaos_option,faults,$(CHAOS_FAULTS)) \
		$(call chaos_option,seed,$(CHAOS_SEED)) $(call chaos_option,keep-logs,$(CHAOS_KEEP_LOGS))

build/chaos: FORCE
	go build -o $@ ./perf/chaos

perf/chaos/flink/target/flink-%/chaos.args: $(CHAOS_FLINK_SOURCES) clients/jvm/pom.xml
	$(MVN) --quiet -f perf/chaos/flink -Pflink-$* compile
	touch $@

lint: lint-chaos
format: format-chaos
clean: clean-chaos

lint-chaos:
	$(MVN) --quiet -f perf/chaos/flink spotless:check

format-chaos:
	$(MVN) --quiet -f perf/chaos/flink spotless:apply

clean-chaos:
	rm -rf perf/chaos/flink/target
