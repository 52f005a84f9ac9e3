package server

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server/internal/store"
	"github.com/shuttle-rss/shuttle/spill"
)

// The defaults of [Config].
const (
	DefaultListen       = "127.0.0.1:" + protocol.DefaultPort
	DefaultSortRunBytes = 128 << 20
	DefaultLease        = 5 * time.Minute

	minLease       = time.Second
	minQuotaBytes  = 1 << 20
	maxMemoryBytes = 4 << 40
)

// Config describes a worker. The zero value of each field is its default.
type Config struct {
	// Listen has the addresses for clients: HOST:PORT, or unix:PATH. Port 0 picks a free one.
	Listen []string
	// Secret is what clients must prove. With none, the worker listens on loopback and Unix sockets only.
	Secret protocol.Secret
	// TLS, if not nil, is for the TCP addresses of Listen.
	TLS *tls.Config
	// HTTP is the HOST:PORT of the status page, the probes and the metrics. Empty means none. Beyond
	// loopback it takes a Secret.
	HTTP string
	// MemoryBytes is the hard budget for shuffle data, its indexes, the cache and the reserves. The
	// default is [DefaultMemoryBytes].
	MemoryBytes int
	// Spill has the directories for spill files, ideally one on each disk, and at most one hdfs:// URL,
	// which takes what they cannot. The default is the system's temporary directory.
	Spill []string
	// HDFS has the settings for that URL. Its own URL field is not used.
	HDFS spill.HDFSConfig
	// SortRunBytes is the most that is sorted into one run. A small budget lowers it, and a negative
	// value turns sorting off.
	SortRunBytes int
	// QuotaBytes is the most that one application may store here, in memory and in files. 0 is no limit.
	QuotaBytes int64
	// Lease is how long an application's data outlives its last renewal.
	Lease time.Duration
	// Logger is silent by default.
	Logger zerolog.Logger
	// Metrics, if not nil, has the worker's metrics until Close. Several workers can share one: the
	// label "listen" is each one's first address.
	Metrics prometheus.Registerer
}

func (c Config) withDefaults() Config {
	c.Listen = orDefault(c.Listen, DefaultListen)
	c.Spill = orDefault(c.Spill, os.TempDir())
	c.MemoryBytes = cmp.Or(c.MemoryBytes, DefaultMemoryBytes())
	c.SortRunBytes = max(cmp.Or(c.SortRunBytes, DefaultSortRunBytes), 0)
	c.Lease = cmp.Or(c.Lease, DefaultLease)
	c.HTTP = strings.TrimSpace(c.HTTP)
	return c
}

// orDefault tidies a list as people type it, with spaces and trailing commas.
func orDefault(values []string, fallback string) []string {
	var tidy []string
	for _, value := range values {
		if value = strings.TrimSpace(value); value != "" {
			tidy = append(tidy, value)
		}
	}
	if len(tidy) == 0 {
		return []string{fallback}
	}
	return tidy
}

func (c Config) check() error {
	var problems []error
	if c.MemoryBytes < store.MinMemoryBytes || c.MemoryBytes > maxMemoryBytes {
		problems = append(problems, outOfRange("memory", c.MemoryBytes, store.MinMemoryBytes, maxMemoryBytes))
	}
	if c.SortRunBytes != 0 && (c.SortRunBytes < store.MinSortRunBytes || c.SortRunBytes > store.MaxSortRunBytes) {
		problems = append(problems, outOfRange("the sort run", c.SortRunBytes, store.MinSortRunBytes, store.MaxSortRunBytes))
	}
	if c.QuotaBytes != 0 && c.QuotaBytes < minQuotaBytes {
		problems = append(problems, fmt.Errorf("the quota is %d bytes, and must be at least 1 MiB", c.QuotaBytes))
	}
	if c.Lease < minLease {
		problems = append(problems, fmt.Errorf("the lease is %s, and must be at least %s", c.Lease, minLease))
	}
	if len(c.Spill) > store.MaxFileSystems {
		problems = append(problems, fmt.Errorf("there are %d spill directories; the limit is %d",
			len(c.Spill), store.MaxFileSystems))
	}
	urls := 0
	for _, place := range c.Spill {
		if isHDFS(place) {
			urls++
		} else if strings.Contains(place, "://") {
			problems = append(problems, fmt.Errorf("cannot spill to %q: give a local directory or an hdfs:// URL", place))
		}
	}
	if urls > 1 {
		problems = append(problems, fmt.Errorf("there are %d hdfs:// URLs to spill to; the limit is one", urls))
	}
	return errors.Join(problems...)
}

func isHDFS(place string) bool {
	return strings.HasPrefix(strings.ToLower(place), "hdfs:")
}

func outOfRange(name string, bytes int, lowest, highest uint64) error {
	return fmt.Errorf("%s is %s, and must be from %s to %s",
		name, humanize.IBytes(uint64(max(bytes, 0))), humanize.IBytes(lowest), humanize.IBytes(highest))
}
