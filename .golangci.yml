version: "2"

run:
  build-tags: [invariants, external]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - lll
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    lll:
      line-length: 120
    depguard:
      # Imports point one way, and each large library has one package that knows it.
      rules:
        gnet:
          files: ["!**/server/internal/transport/**"]
          deny: [{ pkg: github.com/panjf2000/gnet, desc: only the transport uses gnet }]
        ristretto:
          files: ["!**/bufferpool/**"]
          deny: [{ pkg: github.com/dgraph-io/ristretto, desc: only bufferpool uses ristretto }]
        hdfs:
          files: ["!**/spill/**"]
          deny: [{ pkg: github.com/colinmarc/hdfs, desc: only spill uses the HDFS client }]
        logging:
          files: ["$all"]
          deny:
            - { pkg: "log$", desc: zerolog does all logging }
            - { pkg: log/slog, desc: zerolog does all logging }
        pprof:
          files: ["$all"]
          deny: [{ pkg: net/http/pprof, desc: it registers handlers in programs that embed the worker }]
        leaves:
          files: ["**/protocol/**", "**/bufferpool/**", "**/sortengine/**", "**/tcp/**"]
          deny: [{ pkg: github.com/shuttle-rss/shuttle, desc: this package imports no other of ours }]
        spill:
          files: ["**/spill/**", "!$test"]
          list-mode: lax
          allow: [github.com/shuttle-rss/shuttle/protocol]
          deny: [{ pkg: github.com/shuttle-rss/shuttle, desc: spill imports only protocol }]
        server:
          files: ["**/server/**", "!$test"]
          deny:
            - { pkg: github.com/shuttle-rss/shuttle/clients, desc: the worker knows no client }
            - { pkg: github.com/shuttle-rss/shuttle/perf, desc: the worker knows no client }
        clients:
          files: ["**/clients/**", "**/perf/**", "!$test"]
          deny: [{ pkg: github.com/shuttle-rss/shuttle/server, desc: clients reach the worker by its protocol }]
  exclusions:
    rules:
      # The standard library compares with io.EOF directly too.
      - { linters: [errorlint], source: "io\\.EOF" }

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/shuttle-rss/shuttle]
