package store

import (
	"slices"
	"sync"
	"time"
)

// The states of a run in memory. They change only in these ways:
//
//	runSortable -> runSorting -> runMoved    it was sorted into the successor
//	runSortable -> runSorting -> runFinal    there was no time or memory, or its records are malformed
//	runFinal -> runMoved                     it was copied as it is, to free the old memory
//
// A run's bytes may be read once it is runFinal or runMoved, and never change from then on.
const (
	runFinal uint32 = iota
	runSortable
	runSorting
	runMoved
)

const (
	// maxSortWait is how long a page of a listing goes on sorting.
	maxSortWait        = 5 * time.Second
	sorterPollInterval = 20 * time.Millisecond
	// An idle segment is sorted early if it has this share of a full one. Less is sorted in a moment
	// when it is listed, and closing it early would only make more runs to merge.
	idleSortShare = 16
)

// sorting decides which runs are sorted, and when. It is all best effort.
type sorting struct {
	limits sortLimits
	// sorters has those that are free.
	sorters chan *sorter
	work    chan struct{}

	// These are guarded by Store.mutex. waiting has the keyed segments that no background sort has taken.
	waiting []*segment
	ended   *sync.Cond
}

func (s *Store) initSorting(limits sortLimits) {
	s.sorting = sorting{
		limits:  limits,
		sorters: make(chan *sorter, limits.sorters),
		work:    make(chan struct{}, 1),
		ended:   sync.NewCond(&s.mutex),
	}
	for range limits.sorters {
		s.sorting.sorters <- newSorter(s.pool, limits)
	}
}

func (s *sorting) wake() {
	if len(s.waiting) > 0 {
		signal(s.work)
	}
}

func (s *Store) closeIdleSegments() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, segment := range s.sorting.waiting {
		memory := segment.inMemory()
		if memory != nil && segment.idle && memory.stored.keyedBytes >= s.segmentBytes/idleSortShare {
			s.closeLocked(segment)
		}
		segment.idle = true
	}
	s.sorting.wake()
}

func (s *Store) sortInBackground() {
	for !s.isClosing() {
		if segment, source := s.takeUnsorted(); segment != nil {
			s.sortSegment(segment, source)
			source.release()
			continue
		}
		select {
		case <-s.sorting.work:
		case <-s.closing:
		}
	}
}

// takeUnsorted returns the oldest keyed segment that gets no more pushes, with its memory acquired.
func (s *Store) takeUnsorted() (*segment, *memory) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	waiting := slices.DeleteFunc(s.sorting.waiting, func(segment *segment) bool { return segment.inMemory() == nil })
	s.sorting.waiting = waiting
	for index, segment := range waiting {
		if memory := segment.inMemory(); memory.sealed || (segment.shuffle.open != segment && memory.arriving == 0) {
			s.sorting.waiting = slices.Delete(waiting, index, index+1)
			s.acquireLocked(segment)
			s.sorting.wake()
			return segment, memory
		}
	}
	return nil, nil
}

// sortSegment moves all runs to the successor, and then frees the memory that they came in.
func (s *Store) sortSegment(segment *segment, source *memory) {
	stillWanted := func() bool {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		return segment.inMemory() == source && !s.isClosing()
	}
	runs := source.prepare()
	for number := range runs {
		var sorter *sorter
		for sorter == nil && source.states[number].Load() == runSortable {
			// Holding on to a segment that has been spilled would keep its memory from pushes.
			if !stillWanted() {
				return
			}
			sorter = s.sorting.awaitSorter(sorterPollInterval)
		}
		source.settleWith(sorter, number)
	}
	for number := range runs {
		if !stillWanted() || !source.moveAsItIs(number) {
			return
		}
	}
	s.mutex.Lock()
	takesOver := segment.inMemory() == source
	if takesOver {
		source.successor.acquire()
		segment.tier = source.successor
	}
	s.mutex.Unlock()
	if takesOver {
		source.release()
	}
}

func (m *memory) settle(number int, sortUntil time.Time) {
	// The sorter comes first, so that whoever waits for a run in runSorting waits for one sort only.
	var sorter *sorter
	if m.states[number].Load() == runSortable {
		sorter = m.store.sorting.awaitSorter(time.Until(sortUntil))
	}
	m.settleWith(sorter, number)
}

// settleWith gives back the sorter, which may be nil.
func (m *memory) settleWith(sorter *sorter, number int) {
	s, state := m.store, &m.states[number]
	claimed := state.CompareAndSwap(runSortable, runSorting)
	outcome := runFinal
	if claimed && m.sortRun(sorter, number) {
		outcome = runMoved
	}
	if sorter != nil {
		s.sorting.sorters <- sorter
	}
	if state.Load() != runSorting {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if claimed {
		state.Store(outcome)
		s.sorting.ended.Broadcast()
	}
	for state.Load() == runSorting {
		s.sorting.ended.Wait()
	}
}

// awaitSorter returns nil if none is free in time.
func (s *sorting) awaitSorter(wait time.Duration) *sorter {
	if wait <= 0 {
		return nil
	}
	select {
	case sorter := <-s.sorters:
		return sorter
	case <-time.After(wait):
		return nil
	}
}

// freeSorter returns nil if none is free now.
func (s *sorting) freeSorter() *sorter {
	select {
	case sorter := <-s.sorters:
		return sorter
	default:
		return nil
	}
}
