# The JVM's tests that need a build of their own, or more time.

SHUFFLE_SUITE_LINES ?= 4.1
JVM_TEST := $(MVN) -f clients/jvm --also-make -Dsurefire.failIfNoSpecifiedTests=false

.PHONY: test-shuffle-suite test-wrong-spark fuzz-jvm

test-all: test-shuffle-suite test-wrong-spark
fuzz: fuzz-jvm

test-shuffle-suite: build/shuttle
	for line in $(SHUFFLE_SUITE_LINES); do \
		$(JVM_TEST) --projects spark -Pspark-$$line,shuffle-suite -Dtest=SparksOwnSuiteTest package || exit 1; \
	done

# Every line's jar on every other line's Spark.
WRONG_SPARK_LINES ?= 3.5 4.0 4.1 4.2 4.3
test-wrong-spark: $(WRONG_SPARK_LINES:%=dist/shuttle-spark-%.jar)
	for line in $(WRONG_SPARK_LINES); do \
		$(JVM_TEST) --projects spark -Pspark-$$line -Dtest=WrongSparkCheck \
			-Dshuttle.spark.lines='$(WRONG_SPARK_LINES)' package || exit 1; \
	done

# FUZZ_TIME for each decoder.
fuzz-jvm:
	$(JVM_TEST) --projects spark -Dgroups=fuzz -Dshuttle.fuzz.time=$(FUZZ_TIME) \
		-Djunit.jupiter.execution.timeout.mode=disabled package
