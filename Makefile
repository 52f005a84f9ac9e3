# Everything here needs only Go, a JDK (17 or later) and Maven.

SPARK_LINES := 3.5 4.1
# The Spark that demo and bench run on.
SPARK ?= 4.1
# Jobs and options for bench, such as BENCH="join-spill --runs 10".
BENCH ?=
FUZZ_TIME ?= 30s

MVN := mvn --batch-mode --no-transfer-progress -Dstyle.color=never
LINTER_VERSION := v2.15.0
LINTER := build/tools/$(LINTER_VERSION)/golangci-lint
JVM_SOURCES := $(shell find clients/jvm -name target -prune -o -name test -prune -o -type f -print)
PERF_SOURCES := $(shell find perf/spark perf/harness -name target -prune -o -type f -print)
HDFS_ARGUMENTS := perf/hdfs/target/hdfs.args
perf_arguments = perf/spark/target/spark-$(1)/perf.args

.PHONY: demo dist hdfs test test-go test-race test-all fuzz lint format bench bench-worker bench-sort bench-spill clean FORCE
.NOTPARALLEL:
.SECONDARY:

demo: dist/shuttle dist/shuttle-spark-$(SPARK).jar $(call perf_arguments,$(SPARK))
	@java @$(call perf_arguments,$(SPARK)) demo

dist: dist/shuttle $(SPARK_LINES:%=dist/shuttle-spark-%.jar)

# Go knows best what is out of date. The JVM tests use the one in build.
dist/shuttle build/shuttle: FORCE
	CGO_ENABLED=0 go build -trimpath -o $@ ./cmd/shuttle

dist/shuttle-spark-%.jar: $(JVM_SOURCES)
	$(MVN) --quiet -f clients/jvm -Pspark-$* -DskipTests package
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

test: test-go $(SPARK_LINES:%=test-spark-%)

test-go: $(HDFS_ARGUMENTS)
	go test -count 1 -tags invariants ./...
	go test -tags purego ./protocol ./sortengine

# The client and the plugin on one Spark, and then TPC-H through the packaged jar.
test-spark-%: build/shuttle dist/shuttle $(HDFS_ARGUMENTS) FORCE
	$(MVN) -f clients/jvm -Pspark-$* $(MAVEN_TEST_FLAGS) package
	cp clients/jvm/spark/target/spark-$*/shuttle-spark-$*.jar dist/
	$(MVN) --quiet -f perf/spark -Pspark-$* test
	java @$(call perf_arguments,$*) check

# The race detector needs a C compiler.
test-race: $(HDFS_ARGUMENTS)
	go test -race -tags invariants ./bufferpool ./spill ./server/... ./clients/...

test-all: export SHUTTLE_FULL_SIZE := 1
test-all: MAVEN_TEST_FLAGS := -Pslow
test-all: test fuzz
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
	$(MVN) --quiet -f clients/jvm spotless:check
	$(MVN) --quiet -f perf/spark spotless:check
	$(MVN) --quiet -f perf/hdfs spotless:check

format: $(LINTER)
	$(LINTER) fmt
	$(MVN) --quiet -f clients/jvm spotless:apply
	$(MVN) --quiet -f perf/spark spotless:apply
	$(MVN) --quiet -f perf/hdfs spotless:apply

$(LINTER):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)

bench: dist/shuttle dist/shuttle-spark-$(SPARK).jar $(call perf_arguments,$(SPARK))
	java @$(call perf_arguments,$(SPARK)) bench $(BENCH)

bench-worker: dist/shuttle
	dist/shuttle bench --batch 1MiB
	dist/shuttle bench --batch 4KiB
	dist/shuttle bench --mode sort

bench-sort:
	go test ./sortengine -run '^$$' -bench . -count 7 -benchtime 400ms -timeout 30m

bench-spill: $(HDFS_ARGUMENTS)
	go test ./spill -run '^$$' -bench . -benchtime 31x
	go test ./cmd/shuttle -run '^$$' -bench . -benchtime 1x -timeout 30m

include $(wildcard make/*.mk)

clean:
	rm -rf build dist clients/jvm/target clients/jvm/*/target perf/*/target
