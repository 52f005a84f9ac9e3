package store

import (
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/shuttle-rss/shuttle/bufferpool"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/spill"
)

const (
	// MinMemoryBytes is the smallest budget that holds the reserves and a few of the largest frames.
	MinMemoryBytes = 32 << 20
	// MaxFileSystems bounds the spill reserves.
	MaxFileSystems = 64

	// A segment becomes one spill file, and its memory is freed in one piece.
	segmentsInMemory = 8
	maxSegmentBytes  = 512 << 20
)

// Config is what a store needs. All fields are required.
type Config struct {
	MemoryBytes int
	// Local disks take spill files first, and then Shared, which may be nil. At least one is needed.
	// They stay the caller's to close.
	Local  []spill.FileSystem
	Shared spill.FileSystem
	// WorkerID names this worker's files on shared storage, across restarts.
	WorkerID uint64
	// SortRunBytes is the most that is sorted into one run, or 0 for no sorting.
	SortRunBytes int
	// ServesNetwork is set if readers may be on other machines. Sorted runs are then always compressed.
	ServesNetwork bool
	// QuotaBytes is the most that one application may store, or 0 for no limit.
	QuotaBytes int64
	Lease      time.Duration
	Now        func() time.Time
	Logger     zerolog.Logger
}

// Store holds the shuffles of all applications.
type Store struct {
	config Config
	// sampledLog is for what can happen once for each request or run.
	sampledLog   zerolog.Logger
	startID      uint64
	segmentBytes int
	pool         *bufferpool.Pool
	cache        *bufferpool.Cache
	readers      chan *Reader
	indexer      indexer
	spillers     []*spiller
	sorting      sorting
	live         live
	// shared is nil with no shared storage.
	shared     *sharedStorage
	draining   atomic.Bool
	closing    chan struct{}
	background sync.WaitGroup

	pushedBytes, fetchedBytes, spilledBytes atomic.Uint64
	busyPushes, spillErrors, damagedFiles   atomic.Uint64
	sortedBytes, unsortedBytes, failedSorts atomic.Uint64
	files, fileBytes                        atomic.Int64

	mutex        sync.Mutex
	applications map[protocol.ApplicationID]*application
	// holders are the shuffles that have segments in memory.
	holders      map[*shuffle]struct{}
	segmentsMade uint64
	// spillingBytes is the memory that the spills in progress will free.
	spillingBytes int
	// roomMade is closed and replaced whenever a segment's memory is freed.
	roomMade chan struct{}
}

// New makes a store, which serves the spill files that an earlier one left.
func New(config Config) (*Store, error) {
	readers, spillers := readersFor(config.MemoryBytes), len(config.Local)
	if config.Shared != nil {
		spillers += sharedSpillers
	}
	spillBufferBytes := spillBufferBytesFor(config.MemoryBytes, spillers)
	limits := newSortLimits(config.MemoryBytes, config.SortRunBytes)
	pool, err := bufferpool.New(config.MemoryBytes, readers*stagingBytes+spillers*spillBufferBytes+limits.reserveBytes())
	if err != nil {
		return nil, err
	}
	cache, err := bufferpool.NewCache(pool)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	s := &Store{
		config:       config,
		sampledLog:   config.Logger.Sample(&zerolog.BurstSampler{Burst: 20, Period: time.Minute}),
		startID:      rand.Uint64(),
		segmentBytes: min(config.MemoryBytes/segmentsInMemory, maxSegmentBytes),
		pool:         pool,
		cache:        cache,
		readers:      make(chan *Reader, readers),
		closing:      make(chan struct{}),
		applications: make(map[protocol.ApplicationID]*application),
		holders:      make(map[*shuffle]struct{}),
		roomMade:     make(chan struct{}),
	}
	s.initSorting(limits)
	s.live.init(pool.Usage().Capacity)
	for range readers {
		s.readers <- &Reader{store: s, staging: pool.Reserve(stagingBytes)}
	}
	if err := s.openDisks(spillBufferBytes); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.startBackground()
	return s, nil
}

func (s *Store) openDisks(spillBufferBytes int) (err error) {
	for _, fileSystem := range s.config.Local {
		disk := newDisk(fileSystem, false, cap(s.readers))
		if err := s.scanLocal(disk, zerolog.WarnLevel); err != nil {
			return err
		}
		s.spillers = append(s.spillers, newSpiller(s, disk, s.pool.Reserve(spillBufferBytes)))
	}
	if s.config.Shared == nil {
		return nil
	}
	disk := newDisk(s.config.Shared, true, cap(s.readers))
	for range sharedSpillers {
		s.spillers = append(s.spillers, newSpiller(s, disk, s.pool.Reserve(spillBufferBytes)))
	}
	s.shared, err = s.openShared(disk)
	return err
}

func (s *Store) startBackground() {
	for _, spiller := range s.spillers {
		s.background.Go(spiller.run)
	}
	for range s.sorting.limits.sorters {
		s.background.Go(s.sortInBackground)
	}
	if s.shared != nil {
		s.background.Go(s.shared.run)
	}
}

// Close frees the memory, and leaves the spill files for the next start. No other call may be in
// progress, or follow.
func (s *Store) Close() error {
	close(s.closing)
	s.background.Wait()
	s.cache.Close()
	return s.pool.Close()
}

func (s *Store) isClosing() bool {
	select {
	case <-s.closing:
		return true
	default:
		return false
	}
}

// IDs returns the worker's lasting id, and the random one of this start.
func (s *Store) IDs() (worker, start uint64) {
	return s.config.WorkerID, s.startID
}

// Tick ends the leases that have run out, sorts idle segments, and looks after the disks. Call it
// about once a second.
func (s *Store) Tick() {
	now := s.config.Now()
	s.expireLeases(now)
	s.expireOutputs(now)
	s.closeIdleSegments()
	for _, spiller := range s.spillers {
		spiller.watch(now)
	}
	if s.shared != nil {
		s.shared.tick(now)
	}
}

// Stats is a snapshot of the store's counters and gauges.
type Stats struct {
	PushedBytes, FetchedBytes, SpilledBytes uint64
	BusyPushes, SpillErrors, DamagedFiles   uint64
	SortedBytes, UnsortedBytes, FailedSorts uint64
	CacheHits, CacheMisses                  uint64
	Files, FileBytes                        int64
	Applications, Shuffles                  int
	// LiveBytes is the part of the buffered memory that live outputs hold.
	LiveOutputs, LiveBytes int
	Memory                 bufferpool.Usage
}

// Stats takes a snapshot.
func (s *Store) Stats() Stats {
	stats := Stats{
		PushedBytes:   s.pushedBytes.Load(),
		FetchedBytes:  s.fetchedBytes.Load(),
		SpilledBytes:  s.spilledBytes.Load(),
		BusyPushes:    s.busyPushes.Load(),
		SpillErrors:   s.spillErrors.Load(),
		DamagedFiles:  s.damagedFiles.Load(),
		SortedBytes:   s.sortedBytes.Load(),
		UnsortedBytes: s.unsortedBytes.Load(),
		FailedSorts:   s.failedSorts.Load(),
		Files:         s.files.Load(),
		FileBytes:     s.fileBytes.Load(),
		Memory:        s.pool.Usage(),
	}
	stats.LiveOutputs, stats.LiveBytes = s.live.usage()
	stats.CacheHits, stats.CacheMisses = s.cache.Counts()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, application := range s.applications {
		if !application.ended() {
			stats.Applications++
		}
		stats.Shuffles += len(application.shuffles)
	}
	return stats
}
