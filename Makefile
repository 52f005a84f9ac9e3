# This needs only Go, a JDK (17 or later) and Maven. The race detector and libshuttle also need a C compiler, bench
# needs Python, and test-all needs both and root.

SPARK_LINES := 3.5 4.0 4.1 4.2 4.3
FLINK_LINES := 1.20 2.0 2.1 2.2 2.3
# The Spark that test, demo and bench run on. FLINK is the same for Flink.
SPARK ?= 4.1
FLINK ?= 2.2
FUZZ_TIME ?= 30s
# PySpark and Playwright go here, outside the checkout.
VENV ?= $(HOME)/.cache/shuttle/venv

MVN := mvn --batch-mode --no-transfer-progress -Dstyle.color=never
MAVEN_BUILDS := clients/jvm perf/harness perf/spark perf/flink perf/chaos/flink perf/hdfs
LINTER_VERSION := v2.15.0
LINTER := build/tools/$(LINTER_VERSION)/golangci-lint
JVM_SOURCES := $(shell find clients/jvm -name flink -prune -o -name target -prune -o -name test -prune -o -type f -print)
PERF_SOURCES := $(shell find perf/spark perf/harness -name target -prune -o -type f -print)
HDFS_ARGUMENTS := perf/hdfs/target/hdfs.args
perf_arguments = perf/spark/target/spark-$(1)/perf.args

.PHONY: demo dist hdfs test test-go test-race test-simulation-race test-all fuzz lint format clean FORCE
.NOTPARALLEL:
.SECONDARY:

demo: dist/shuttle dist/shuttle-spark-$(SPARK).jar $(call perf_arguments,$(SPARK))
	@java @$(call perf_arguments,$(SPARK)) demo

dist: dist/shuttle $(SPARK_LINES:%=dist/shuttle-spark-%.jar) $(FLINK_LINES:%=dist/shuttle-flink-%.jar) archives

# Go knows best what is out of date. The JVM tests use the one in build.
dist/shuttle build/shuttle: FORCE
	CGO_ENABLED=0 go build -trimpath -o $@ ./cmd/shuttle

dist/shuttle-spark-%.jar: $(JVM_SOURCES)
	$(MVN) --quiet -f clients/jvm -Pspark-$* -pl spark -am -DskipTests package
	mkdir -p dist
	cp clients/jvm/spark/target/spark-$*/shuttle-spark-$*.jar $@

$(call perf_arguments,%): $(PERF_SOURCES) clients/jvm/pom.xml
	$(MVN) --quiet -f perf/spark -Pspark-$* compile
	touch $@

$(HDFS_ARGUMENTS): $(shell find perf/hdfs -name target -prune -o -type f -print) clients/jvm/pom.xml
	$(MVN) --quiet -f perf/hdfs compile
	touch $@

hdfs: dist/shuttle $(HDFS_ARGUMENTS)
	@java @$(HDFS_ARGUMENTS) --try

test: test-go test-spark-$(SPARK) test-flink-$(FLINK)

test-go: $(HDFS_ARGUMENTS)
	go test -count 1 -timeout 60m -tags invariants ./...
	go test -tags purego ./protocol ./sortengine

# The client and the plugin on one Spark, and then TPC-H through the packaged jar.
test-spark-%: build/shuttle dist/shuttle $(HDFS_ARGUMENTS) FORCE
	$(MVN) -f clients/jvm -Pspark-$* -pl spark -am $(MAVEN_TEST_FLAGS) package
	cp clients/jvm/spark/target/spark-$*/shuttle-spark-$*.jar dist/
	$(MVN) --quiet -f perf/spark -Pspark-$* test
	java @$(call perf_arguments,$*) check

# The race detector needs a C compiler.
test-race: $(HDFS_ARGUMENTS)
	go test -race -tags invariants ./bufferpool ./spill ./server/... ./clients/...

test-simulation-race:
	go test -race -tags invariants ./server/internal/transport -run '^TestSimulated'

test-all: export SHUTTLE_FULL_SIZE := 1
test-all: MAVEN_TEST_FLAGS := -Pslow
test-all: test-go $(SPARK_LINES:%=test-spark-%) $(FLINK_LINES:%=test-flink-%) test-external simulate soak chaos fuzz
	SHUTTLE_FULL_SIZE= $(MAKE) test-race

fuzz:
	@for package in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZ_TIME) $$package || exit 1; \
		done; \
	done

lint: $(LINTER)
	$(LINTER) run
	go mod tidy -diff
	GOARCH=arm64 go vet ./...
	GOOS=darwin GOARCH=arm64 go vet ./...
	for build in $(MAVEN_BUILDS); do $(MVN) --quiet -f $$build spotless:check || exit 1; done

format: $(LINTER)
	$(LINTER) fmt
	for build in $(MAVEN_BUILDS); do $(MVN) --quiet -f $$build spotless:apply || exit 1; done

$(LINTER):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)

include $(wildcard make/*.mk)

clean:
	rm -rf build dist clients/jvm/target clients/jvm/*/target perf/*/target perf/chaos/flink/target
