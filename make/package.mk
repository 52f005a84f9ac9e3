# Archives, the C library, and the tests that need more than Go, a JDK and Maven.

VERSION := $(shell sed -n 's/^const Version = "\(.*\)"$$/\1/p' server/server.go)
ARCHITECTURES := amd64 arm64
ARCHIVES := $(ARCHITECTURES:%=shuttle-$(VERSION)-linux-%.tar.gz)
SHA256SUM := $(or $(shell command -v sha256sum),shasum -a 256)
EXTERNAL_TEST := SHUTTLE_TEST_VENV=$(abspath $(VENV)) go test -count 1 -v -timeout 20m -tags external

.PHONY: archives libshuttle test-external test-c test-page test-deploy test-outside

# The archives take whichever jars are in dist, so build those first.
archives: $(ARCHIVES:%=dist/%)
	cd dist && $(SHA256SUM) $(ARCHIVES) > SHA256SUMS

dist/shuttle-$(VERSION)-linux-%.tar.gz: STAGE = build/archives/shuttle-$(VERSION)-linux-$*
dist/shuttle-$(VERSION)-linux-%.tar.gz: FORCE
	rm -rf $(STAGE)
	mkdir -p $(STAGE)
	CGO_ENABLED=0 GOOS=linux GOARCH=$* go build -trimpath -o $(STAGE)/shuttle ./cmd/shuttle
	cp -R dist/shuttle-*.jar LICENSE deploy $(STAGE)
	rm -r $(STAGE)/deploy/testdata $(STAGE)/deploy/*.go
	chmod -R u=rwX,go=rX $(STAGE)
	tar -czf $@ --owner=0 --group=0 --numeric-owner -C $(dir $(STAGE)) $(notdir $(STAGE))

# This needs a C compiler. Go writes a header of its own beside the library, which ours replaces.
libshuttle:
	CGO_ENABLED=1 go build -trimpath -buildmode=c-shared -o dist/libshuttle/libshuttle.so ./clients/c
	rm dist/libshuttle/libshuttle.h
	cp clients/c/shuttle.h dist/libshuttle/

test-external: test-c test-page test-deploy test-outside

test-c: libshuttle
	$(EXTERNAL_TEST) ./clients/c

test-page: $(VENV)/installed
	$(EXTERNAL_TEST) ./server -run InChromium

test-deploy: dist/shuttle
	$(EXTERNAL_TEST) ./deploy -skip Outside

test-outside: dist/shuttle-spark-4.1.jar archives $(VENV)/installed
	$(EXTERNAL_TEST) ./deploy -run Outside

$(VENV)/installed:
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet 'pyspark==4.1.*' 'playwright==1.*'
	touch $@
