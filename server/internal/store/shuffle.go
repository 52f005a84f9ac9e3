package store

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/spill"
)

// maxShuffles of one application may be undropped.
const maxShuffles = 1 << 17

// shuffle's mutable fields, and its segments', are guarded by Store.mutex.
type shuffle struct {
	scope       protocol.Scope
	seed        protocol.Checksum
	application *application
	// These have locks of their own.
	sizes    partitionSizes
	adoption adoption

	// segments are in the order of their positions, and resident has those of them that are in memory.
	segments, resident []*segment
	byID               map[uint64]*segment
	lastPosition       uint32
	// open is the segment that new pushes go to, or nil.
	open *segment
	// storedBytes is the size of its files, and of the pushes that are in memory.
	storedBytes int64
}

type segment struct {
	shuffle *shuffle
	id      uint64
	// position orders the shuffle's segments for listings. It starts at 1.
	position uint32

	// tier is where the runs are, and holds a reference for the segment. It is nil once the segment
	// is removed.
	tier        tier
	spilling    bool
	pushedBytes int64
	// idle says that no push has come since the last tick.
	idle bool
	// foreign marks another worker's file on shared storage.
	foreign  bool
	failures failures
}

// inMemory returns the segment's memory, or nil if it is spilled or removed.
func (s *segment) inMemory() *memory {
	found, _ := s.tier.(*memory)
	return found
}

// tier is a place that has all of a segment's runs. They are numbered from 0, in the order of their
// partitions. The methods with a reader may wait for a disk.
type tier interface {
	// prepare makes the runs readable, and counts them.
	prepare() int
	// settle makes a run raw or sorted for good. It sorts the run if that can start in time.
	settle(number int, sortUntil time.Time)
	// firstRunOf finds the first run of a partition, or of the next one that has any.
	firstRunOf(reader *Reader, partition uint32) (int, error)
	run(reader *Reader, number int) (spill.Entry, error)
	// locate says where the run that was just looked up is on shared storage.
	locate(reader *Reader, entry spill.Entry) (protocol.Location, error)
	// gather adds as much of a range of that run to the reader's pieces as they have room for.
	gather(reader *Reader, entry spill.Entry, wanted protocol.Range) error

	// acquire keeps the tier's memory or file until release. Call it with Store.mutex held.
	acquire()
	// release must be called without Store.mutex.
	release()
}

// references counts a tier's users beyond the first.
type references struct {
	extra atomic.Int32
}

func (r *references) acquire() {
	r.extra.Add(1)
}

// drop reports whether the caller was the last user.
func (r *references) drop() bool {
	return r.extra.Add(-1) < 0
}

// findShuffleLocked returns nil for a shuffle that the store has nothing of.
func (s *Store) findShuffleLocked(caller Caller, number uint64) (*shuffle, error) {
	application := s.applications[caller.ID]
	if application == nil {
		return nil, nil
	}
	if application.dropped.Contains(number) {
		return nil, protocol.Errorf(protocol.StatusDropped, "the application has dropped shuffle %d", number)
	}
	return application.shuffles[number], nil
}

func (s *Store) findOrAddShuffleLocked(caller Caller, number uint64) (*shuffle, error) {
	application, err := s.applicationLocked(caller)
	if err != nil {
		return nil, err
	}
	if found, err := s.findShuffleLocked(caller, number); found != nil || err != nil {
		return found, err
	}
	if len(application.shuffles) >= maxShuffles {
		return nil, protocol.Errorf(protocol.StatusQuota,
			"application %q has its limit of %d shuffles on this worker", application.name, maxShuffles)
	}
	scope := protocol.Scope{Application: caller.ID, Shuffle: number}
	added := &shuffle{scope: scope, seed: scope.Seed(), application: application, byID: make(map[uint64]*segment)}
	added.adoption.scanning = make(chan struct{}, 1)
	application.shuffles[number] = added
	return added, nil
}

func (s *shuffle) add(id uint64, tier tier) *segment {
	s.lastPosition++
	added := &segment{shuffle: s, id: id, position: s.lastPosition, tier: tier}
	s.segments = append(s.segments, added)
	s.byID[id] = added
	return added
}

// indexFrom is the index of the first segment at or after a position.
func (s *shuffle) indexFrom(position uint32) int {
	index, _ := slices.BinarySearchFunc(s.segments, position, func(candidate *segment, position uint32) int {
		return cmp.Compare(candidate.position, position)
	})
	return index
}

// openLocked adds a segment in memory, and sends the shuffle's pushes there.
func (s *Store) openLocked(shuffle *shuffle, memory *memory) {
	shuffle.open = shuffle.add(memory.segmentID, memory)
	shuffle.resident = append(shuffle.resident, shuffle.open)
	s.holders[shuffle] = struct{}{}
	s.segmentsMade++
}

func (s *Store) leaveMemoryLocked(leaving *segment) {
	shuffle := leaving.shuffle
	shuffle.resident = slices.DeleteFunc(shuffle.resident, func(other *segment) bool { return other == leaving })
	if len(shuffle.resident) == 0 {
		delete(s.holders, shuffle)
	}
}

// removeLocked takes a segment out of its shuffle, if it is still there.
func (s *Store) removeLocked(removed *segment) {
	if removed.tier == nil {
		return
	}
	shuffle := removed.shuffle
	index := shuffle.indexFrom(removed.position)
	shuffle.segments = slices.Delete(shuffle.segments, index, index+1)
	delete(shuffle.byID, removed.id)
	s.closeLocked(removed)
	s.leaveMemoryLocked(removed)
	s.releaseLaterLocked(removed)
}

// freeLocked frees all of a shuffle that its application no longer has.
func (s *Store) freeLocked(freed *shuffle) {
	s.releaseLaterLocked(freed.segments...)
	freed.countStored(-freed.storedBytes)
	delete(s.holders, freed)
	freed.segments = nil
	freed.resident = nil
	freed.byID = nil
	freed.open = nil
}

// releaseLaterLocked lets go of segments' tiers in the background, since deleting files is slow.
func (s *Store) releaseLaterLocked(segments ...*segment) {
	var inMemory, inFiles []tier
	for _, segment := range segments {
		if segment.inMemory() != nil {
			inMemory = append(inMemory, segment.tier)
		} else {
			inFiles = append(inFiles, segment.tier)
		}
		segment.tier = nil
	}
	s.background.Go(func() {
		for _, tier := range slices.Concat(inMemory, inFiles) {
			tier.release()
		}
	})
}

// closeLocked sends new pushes past a segment, which may be nil. Those that are arriving may finish.
func (s *Store) closeLocked(closed *segment) {
	if closed != nil && closed.shuffle.open == closed {
		closed.shuffle.open = nil
		s.sorting.wake()
	}
}

// acquireLocked seals a segment, and returns its tier for the caller to release.
func (s *Store) acquireLocked(acquired *segment) tier {
	if memory := acquired.inMemory(); memory != nil {
		memory.sealed = true
	}
	s.closeLocked(acquired)
	acquired.tier.acquire()
	return acquired.tier
}

// readableLocked reports whether a segment has batches, and a tier that is not given up.
func (s *Store) readableLocked(segment *segment) bool {
	return !segment.empty() && (segment.failures.count == 0 || !segment.failures.persistent(s.config.Now()))
}

// empty reports whether the segment has only pushes that are still arriving.
func (s *segment) empty() bool {
	memory := s.inMemory()
	return memory != nil && memory.stored.batches == 0
}
