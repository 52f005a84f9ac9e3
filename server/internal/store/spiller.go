package store

import (
	"errors"
	"fmt"

	"github.com/shuttle-rss/shuttle/spill"
)

const (
	// spillWatermarkPercent of the memory in use starts spills. The rest takes pushes meanwhile, and
	// is the cache at other times.
	spillWatermarkPercent = 70
	maxSpillBufferBytes   = 512 << 10
)

var errClosing = errors.New("the worker is stopping")

// spillBufferBytesFor keeps the spill reserves small beside a small budget.
func spillBufferBytesFor(memoryBytes, fileSystems int) int {
	return min(maxSpillBufferBytes, memoryBytes/16/fileSystems) &^ 4095
}

// spiller moves segments from memory to one file system. Each takes its next segment when it is done
// with the last, so fast disks get more than slow ones.
type spiller struct {
	store      *Store
	fileSystem spill.FileSystem
	buffer     []byte
	// wake says that memory is short, and tick that it is time to try again after a failure.
	wake, tick chan struct{}
	// failure is that of the last spill. It is guarded by Store.mutex.
	failure error
}

func newSpiller(store *Store, fileSystem spill.FileSystem, buffer []byte) *spiller {
	return &spiller{
		store:      store,
		fileSystem: fileSystem,
		buffer:     buffer,
		wake:       make(chan struct{}, 1),
		tick:       make(chan struct{}, 1),
	}
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

func (s *spiller) retry() {
	signal(s.tick)
}

func (s *Store) wakeSpillers() {
	if !s.overWatermark(0) {
		return
	}
	for _, spiller := range s.spillers {
		signal(spiller.wake)
	}
}

func (s *Store) overWatermark(soonFreeBytes int) bool {
	usage := s.pool.Usage()
	return usage.Buffered-soonFreeBytes > usage.Capacity/100*spillWatermarkPercent
}

func (s *spiller) run() {
	wake := s.wake
	for {
		select {
		case <-wake:
		case <-s.tick:
		case <-s.store.closing:
			return
		}
		wake = s.wake
		if s.spillWhileShort() != nil {
			// Pushes must not drive a failing disk; the other spillers take over.
			wake = nil
			s.store.wakeSpillers()
		}
	}
}

func (s *spiller) spillWhileShort() error {
	for {
		victim, source, bytes := s.store.pickVictim()
		if victim == nil {
			return nil
		}
		written, err := spill.WriteFile(s.fileSystem, victim.shuffle.scope, victim.id, s.buffer,
			func(writer *spill.Writer) error { return s.writeRuns(writer, source) })
		s.finish(victim, written, err)
		source.release()
		s.store.mutex.Lock()
		s.store.spillingBytes -= bytes
		s.store.mutex.Unlock()
		if err != nil {
			return err
		}
	}
}

// pickVictim returns the oldest segment of the shuffle that holds the most memory, with its memory
// acquired, or nil if there is no need to spill.
func (s *Store) pickVictim() (victim *segment, source *memory, bytes int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.overWatermark(s.spillingBytes) {
		return nil, nil, 0
	}
	mostBytes := 0
	for _, application := range s.applications {
		for _, shuffle := range application.shuffles {
			if oldest, heldBytes := shuffle.spillable(); heldBytes > mostBytes {
				victim, mostBytes = oldest, heldBytes
			}
		}
	}
	if victim == nil {
		return nil, nil, 0
	}
	victim.spilling = true
	s.acquireLocked(victim)
	source = victim.inMemory()
	bytes = source.heldBytesLocked()
	s.spillingBytes += bytes
	return victim, source, bytes
}

func (s *shuffle) spillable() (oldest *segment, bytes int) {
	for _, segment := range s.segments {
		memory := segment.inMemory()
		if memory == nil || segment.spilling || segment.empty() {
			continue
		}
		if oldest == nil {
			oldest = segment
		}
		bytes += memory.heldBytesLocked()
	}
	return oldest, bytes
}

func (s *spiller) writeRuns(writer *spill.Writer, source *memory) (err error) {
	write := func(piece []byte) bool {
		if err = errClosing; !s.store.isClosing() {
			_, err = writer.Write(piece)
		}
		return err == nil
	}
	runs := source.prepare()
	for number := 0; number < runs && err == nil; number++ {
		// Pushes may be waiting for this spill, so it never waits for a sorter.
		source.settleWith(s.store.sorting.freeSorter(), number)
		run := source.summary(number)
		writer.BeginRun(run)
		source.walk(number, 0, int(run.Bytes), write)
	}
	return err
}

// finish moves a segment to its file. Only now can its memory become free.
func (s *spiller) finish(victim *segment, written *spill.File, failure error) {
	store := s.store
	var obsolete tier
	if failure == nil {
		store.spilledBytes.Add(uint64(written.Bytes()))
		obsolete = store.newFile(s.fileSystem, written)
	} else {
		store.spillErrors.Add(1)
		failure = fmt.Errorf("spilling to %s: %w", s.fileSystem, failure)
	}
	store.mutex.Lock()
	victim.spilling = false
	if failure == nil && victim.tier != nil {
		victim.tier, obsolete = obsolete, victim.tier
	}
	failedBefore := s.failure != nil
	s.failure = failure
	store.mutex.Unlock()
	if obsolete != nil {
		obsolete.release()
	}
	switch {
	case failure != nil && !failedBefore && !errors.Is(failure, errClosing):
		store.config.Logger.Error().Err(failure).Msg("spill failed: the data stays in memory, and is tried again")
	case failure == nil && failedBefore:
		store.config.Logger.Info().Stringer("directory", s.fileSystem).Msg("spilling works again")
	}
}
