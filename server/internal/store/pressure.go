package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	// spillWatermarkPercent of the memory in use starts spills. The rest takes pushes meanwhile, and
	// is the cache at other times.
	spillWatermarkPercent = 70
	// drainPatience is how long a drain goes on while no disk works.
	drainPatience     = time.Minute
	drainPollInterval = 10 * time.Millisecond
)

var errDraining = protocol.Errorf(protocol.StatusDraining, "the worker is stopping")

// spillJob is a segment on its way to a file, with its memory acquired.
type spillJob struct {
	victim  *segment
	source  *memory
	bytes   int
	secrets secrets
	// hurry leaves runs raw.
	hurry bool
}

func (s *Store) wakeSpillers() {
	if !s.mustSpill(0) {
		return
	}
	for _, spiller := range s.spillers {
		signal(spiller.wake)
	}
}

func (s *Store) mustSpill(soonFreeBytes int) bool {
	return s.usedPercent(-soonFreeBytes) >= spillWatermarkPercent || s.draining.Load()
}

// usedPercent is the share of the memory that would be in use with so many bytes more.
func (s *Store) usedPercent(moreBytes int) int {
	usage := s.pool.Usage()
	return 100 * (usage.Buffered + moreBytes) / usage.Capacity
}

// pickVictim gives a spiller the oldest segment of the shuffle that holds the most memory, or nil if
// there is no need. Shared storage gets only what no local disk takes.
func (s *Store) pickVictim(taker *spiller) *spillJob {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	localWorks := slices.ContainsFunc(s.spillers, func(other *spiller) bool {
		return !other.disk.shared && other.failure == nil
	})
	if !s.mustSpill(s.spillingBytes) || (taker.disk.shared && localWorks) {
		return nil
	}
	var victim *segment
	mostBytes := 0
	for shuffle := range s.holders {
		if oldest, heldBytes := shuffle.spillable(); heldBytes > mostBytes {
			victim, mostBytes = oldest, heldBytes
		}
	}
	if victim == nil {
		return nil
	}
	victim.spilling = true
	s.acquireLocked(victim)
	taker.current = &spillJob{
		victim:  victim,
		source:  victim.inMemory(),
		bytes:   victim.inMemory().heldBytesLocked(),
		secrets: victim.shuffle.application.secrets,
		hurry:   s.draining.Load(),
	}
	taker.lastProgress = s.config.Now()
	s.spillingBytes += taker.current.bytes
	return taker.current
}

func (s *shuffle) spillable() (oldest *segment, bytes int) {
	for _, segment := range s.resident {
		if segment.spilling || segment.empty() {
			continue
		}
		if oldest == nil {
			oldest = segment
		}
		bytes += segment.inMemory().heldBytesLocked()
	}
	return oldest, bytes
}

// moveToFile makes a whole file a segment's tier. Only now can its memory become free.
func (s *Store) moveToFile(spilled *segment, written *file) {
	obsolete := tier(written)
	s.mutex.Lock()
	if spilled.inMemory() != nil {
		s.leaveMemoryLocked(spilled)
		spilled.shuffle.countStored(written.Bytes() - spilled.pushedBytes)
		spilled.tier, obsolete = obsolete, spilled.tier
	}
	if written.disk.shared {
		spilled.shuffle.application.usesShared = true
		if spilled.tier == nil {
			s.shared.tidyLocked(spilled.shuffle.application)
		}
	}
	s.mutex.Unlock()
	obsolete.release()
}

// spillFailureLocked is nil while any disk may work.
func (s *Store) spillFailureLocked() error {
	var failures []error
	for index, spiller := range s.spillers {
		if spiller.failure == nil {
			return nil
		}
		if index == 0 || spiller.disk != s.spillers[index-1].disk {
			failures = append(failures, spiller.failure)
		}
	}
	return errors.Join(failures...)
}

// Load tells clients how busy the worker is, given how many connections push to it.
func (s *Store) Load(pushers int) uint32 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.draining.Load() || (s.mustSpill(0) && s.spillFailureLocked() != nil) {
		return protocol.NoPushes
	}
	return uint32(10*s.usedPercent(0) + pushers)
}

// Drain refuses all further pushes, and returns when everything acknowledged is in spill files. Reads
// go on. It gives up if no disk works for a minute.
func (s *Store) Drain(ctx context.Context) error {
	s.draining.Store(true)
	s.wakeSpillers()
	lastHope := s.config.Now()
	for ticks := time.Tick(drainPollInterval); ; {
		remains, failure := s.drainState()
		switch now := s.config.Now(); {
		case !remains:
			return nil
		case failure == nil:
			lastHope = now
		case now.Sub(lastHope) >= drainPatience:
			return fmt.Errorf("data is still in memory: %w", failure)
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return fmt.Errorf("data is still in memory: %w", context.Cause(ctx))
		}
	}
}

func (s *Store) drainState() (remains bool, failure error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for shuffle := range s.holders {
		if slices.ContainsFunc(shuffle.resident, func(segment *segment) bool { return !segment.empty() }) {
			return true, s.spillFailureLocked()
		}
	}
	return false, nil
}
