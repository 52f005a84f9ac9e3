# The Flink plugin: its jars and its tests.

FLINK_SOURCES := $(shell find clients/jvm/pom.xml clients/jvm/core clients/jvm/flink -name target -prune -o -name test -prune -o -type f -print)
FLINK_PERF_SOURCES := $(shell find perf/flink perf/harness -name target -prune -o -type f -print)
flink_perf_arguments = perf/flink/target/flink-$(1)/perf.args

dist/shuttle-flink-%.jar: $(FLINK_SOURCES)
	$(MVN) --quiet -f clients/jvm -Pflink-$* -pl flink -am -DskipTests package
	mkdir -p dist
	cp clients/jvm/flink/target/flink-$*/shuttle-flink-$*.jar $@

# The plugin on one Flink. The client's own tests run with Spark's.
test-flink-%: build/shuttle dist/shuttle-flink-%.jar $(HDFS_ARGUMENTS) FORCE
	$(MVN) -f clients/jvm -Pflink-$* $(MAVEN_TEST_FLAGS) -pl flink -am \
		-Dtest='io/shuttle/flink/**/*Test' -Dsurefire.failIfNoSpecifiedTests=false test

$(call flink_perf_arguments,%): $(FLINK_PERF_SOURCES) clients/jvm/pom.xml
	$(MVN) --quiet -f perf/flink -Pflink-$* compile
	touch $@
