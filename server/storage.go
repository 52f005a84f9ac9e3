package server

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/shuttle-rss/shuttle/server/internal/store"
	"github.com/shuttle-rss/shuttle/spill"
)

var unsafeInNames = regexp.MustCompile(`[^0-9A-Za-z.]+`)

// openStore opens the places to spill to. Readers look for data by address, so the first address is
// what ties a restart to its old files.
func (s *Server) openStore(listeners []net.Listener) error {
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	identity := sha256.Sum256([]byte(host + " " + s.addresses[0]))
	config := store.Config{
		MemoryBytes:   s.config.MemoryBytes,
		WorkerID:      max(binary.LittleEndian.Uint64(identity[:]), 1),
		SortRunBytes:  s.config.SortRunBytes,
		ServesNetwork: slices.ContainsFunc(listeners, isBeyondLoopback),
		QuotaBytes:    s.config.QuotaBytes,
		Lease:         s.config.Lease,
		Now:           time.Now,
		Logger:        s.config.Logger,
	}
	for _, place := range s.config.Spill {
		if isHDFS(place) {
			err = s.openHDFS(place, &config)
		} else {
			err = s.openLocal(place, &config)
		}
		if err != nil {
			return fmt.Errorf("cannot spill to %s: %w", place, err)
		}
	}
	if s.store, err = store.New(config); err == nil {
		s.closers = append(s.closers, s.store.Close)
	}
	return err
}

func (s *Server) openLocal(directory string, into *store.Config) error {
	local, err := spill.OpenLocal(filepath.Join(directory, "shuttle-"+unsafeInNames.ReplaceAllString(s.addresses[0], "-")))
	if err == nil {
		s.closers = append(s.closers, local.Close)
		into.Local = append(into.Local, local)
	}
	return err
}

func (s *Server) openHDFS(url string, into *store.Config) error {
	config := s.config.HDFS
	config.URL = url
	shared, err := spill.OpenHDFS(config)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, shared.Close)
	into.Shared = shared
	return shared.Prepare()
}
