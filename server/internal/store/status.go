package store

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server/status"
	"github.com/shuttle-rss/shuttle/spill"
)

// The views in this file change nothing: they seal no segment, and leave the cache alone.

const (
	// stepsPerHold bounds the entries that a view looks at before it lets pushes have Store.mutex.
	stepsPerHold = 512
	// maxSurveyedPartitions bounds the memory that measuring a shuffle's partitions takes.
	maxSurveyedPartitions = 1 << 18
	surveyBufferBytes     = 64 << 10
)

// walk holds Store.mutex in short turns. The tables may change at each step, so walk slices by index.
type walk struct {
	store *Store
	steps int
	// between runs, if it is set, while the mutex is free.
	between func()
}

func (s *Store) beginWalk() *walk {
	s.mutex.Lock()
	return &walk{store: s}
}

func (w *walk) step() {
	if w.steps++; w.steps%stepsPerHold != 0 {
		return
	}
	w.store.mutex.Unlock()
	if w.between != nil {
		w.between()
	}
	runtime.Gosched()
	w.store.mutex.Lock()
}

func (w *walk) end() {
	w.store.mutex.Unlock()
}

// visit passes on the segments of a list that are not removed.
func (w *walk) visit(segments *[]*segment, action func(*segment)) {
	//nolint:intrange // The length may change at each step.
	for index := 0; index < len(*segments); index++ {
		if segment := (*segments)[index]; segment.tier != nil {
			action(segment)
		}
		w.step()
	}
	w.step()
}

// State says whether the store takes pushes.
func (s *Store) State() status.State {
	switch {
	case s.draining.Load():
		return status.Draining
	case s.Load(0) == protocol.NoPushes:
		return status.Full
	case s.Health() != nil:
		return status.Duplicate
	default:
		return status.Ready
	}
}

// Pressure says where the memory is, and how much waits to be sorted or spilled.
func (s *Store) Pressure() status.Pressure {
	var pressure status.Pressure
	states := &pressure.Memory
	walk := s.beginWalk()
	for holder := range s.holders {
		walk.visit(&holder.resident, func(resident *segment) { resident.countLocked(states) })
	}
	walk.visit(&s.sorting.waiting, func(waiting *segment) {
		if memory := waiting.inMemory(); memory != nil {
			pressure.SortBacklogBytes += memory.stored.keyedBytes
		}
	})
	walk.end()

	usage := s.pool.Usage()
	spillable := states.Held()
	_, states.Live = s.live.usage()
	// The rest is on its way out, and only waits for a read or a spill to let go of it.
	states.Sealed += max(usage.Buffered-states.Held(), 0)
	states.Cached = usage.Cached
	states.Free = max(usage.Capacity-states.Held()-usage.Cached, 0)
	pressure.SpillBacklogBytes = spillable
	if !s.draining.Load() {
		pressure.SpillBacklogBytes = min(max(usage.Buffered-usage.Capacity*spillWatermarkPercent/100, 0), spillable)
	}
	return pressure
}

func (s *segment) countLocked(states *status.Memory) {
	memory := s.inMemory()
	switch {
	case s.spilling:
		states.Spilling += memory.heldBytesLocked()
	case s.shuffle.open == s:
		states.Open += memory.heldBytesLocked()
	case memory.isSuccessorLocked():
		states.Sorted += memory.heldBytesLocked()
	default:
		states.Sealed += memory.buffer.Capacity()
		states.Sorted += memory.heldBytesLocked() - memory.buffer.Capacity()
	}
}

// isSuccessorLocked relies on a successor having batches that no push reserved room for.
func (m *memory) isSuccessorLocked() bool {
	return m.reserved.batches < m.stored.batches
}

// sizeLocked leaves other workers' files to them.
func (s *segment) sizeLocked() status.Size {
	if memory := s.inMemory(); memory != nil {
		return status.Size{MemoryBytes: int64(memory.heldBytesLocked())}
	}
	if file, spilled := s.tier.(*file); spilled && !s.foreign {
		return status.Size{SpilledBytes: file.Bytes()}
	}
	return status.Size{}
}

// Contents lists the largest applications and shuffles.
func (s *Store) Contents() status.Contents {
	type ownedShuffle struct {
		status.Shuffle
		owner string
	}
	contents := status.Contents{Applications: []status.Application{}}
	var shuffles []ownedShuffle
	trim := func(slack int) {
		if len(contents.Applications) > slack*status.MaxApplications {
			contents.Applications = largest(contents.Applications, status.MaxApplications)
		}
		if len(shuffles) > slack*status.MaxShuffles {
			shuffles = largest(shuffles, status.MaxShuffles)
		}
	}
	walk := s.beginWalk()
	walk.between = func() { trim(2) }
	for id, application := range s.applications {
		if walk.step(); application.ended() {
			continue
		}
		listed := status.Application{ID: id.String(), Name: application.name, Shuffles: []status.Shuffle{}}
		listed.MemoryBytes = application.liveBytes.Load()
		for number, shuffle := range application.shuffles {
			var size status.Size
			walk.visit(&shuffle.segments, func(segment *segment) { size = size.Plus(segment.sizeLocked()) })
			shuffles = append(shuffles, ownedShuffle{status.Shuffle{Number: number, Size: size}, listed.ID})
			listed.Size = listed.Plus(size)
			listed.ShuffleCount++
		}
		contents.Applications = append(contents.Applications, listed)
		contents.ApplicationCount++
		contents.ShuffleCount += listed.ShuffleCount
	}
	walk.end()

	trim(0)
	byID := make(map[string]*status.Application)
	for index := range contents.Applications {
		byID[contents.Applications[index].ID] = &contents.Applications[index]
	}
	for _, shuffle := range shuffles {
		if owner := byID[shuffle.owner]; owner != nil {
			owner.Shuffles = append(owner.Shuffles, shuffle.Shuffle)
		}
	}
	return contents
}

// largest reorders its argument, and returns the start of it.
func largest[T interface{ Bytes() int64 }](all []T, count int) []T {
	slices.SortStableFunc(all, func(a, b T) int { return cmp.Compare(b.Bytes(), a.Bytes()) })
	return all[:min(len(all), count)]
}

// Partitions measures the partitions of a shuffle, or reports that the store does not have it. It
// reads the directories of spill files, and gives what it has so far when ctx ends.
func (s *Store) Partitions(ctx context.Context, scope protocol.Scope) (_ status.Partitions, found bool) {
	var segments []*segment
	walk := s.beginWalk()
	shuffle, _ := s.findShuffleLocked(Caller{ID: scope.Application}, scope.Shuffle)
	if shuffle != nil {
		walk.visit(&shuffle.segments, func(segment *segment) {
			if !segment.foreign {
				segments = append(segments, segment)
			}
		})
	}
	walk.end()
	if shuffle == nil {
		return status.Partitions{}, false
	}
	survey := survey{store: s, sizes: make(map[uint32]status.Size), buffer: make([]byte, surveyBufferBytes)}
	// The newest are in memory, and cost least.
	for _, segment := range slices.Backward(segments) {
		if ctx.Err() != nil {
			survey.partial = true
			break
		}
		survey.addSegment(segment)
	}
	return survey.result(), true
}

// survey adds up the payloads of a shuffle by partition.
type survey struct {
	store   *Store
	sizes   map[uint32]status.Size
	partial bool
	buffer  []byte
}

func (v *survey) add(partition uint32, size status.Size) {
	known, counted := v.sizes[partition]
	if !counted && len(v.sizes) >= maxSurveyedPartitions {
		v.partial = true
		return
	}
	v.sizes[partition] = known.Plus(size)
}

func (v *survey) addSegment(segment *segment) {
	v.store.mutex.Lock()
	held := segment.tier
	if held != nil {
		held.acquire()
	}
	v.store.mutex.Unlock()
	switch held := held.(type) {
	case *memory:
		v.addMemory(held)
	case *file:
		v.addFile(held)
	}
	if held != nil {
		held.release()
	}
}

func (v *survey) addMemory(m *memory) {
	if unindexed, ok := v.readFrames(m); ok {
		for partition, bytes := range unindexed {
			v.add(partition, status.Size{MemoryBytes: bytes})
		}
		return
	}
	for number := range m.prepare() {
		run := m.summary(number)
		v.add(run.Partition, status.Size{MemoryBytes: int64(run.Bytes) - int64(run.TableBytes)})
	}
}

// readFrames adds up the pushes of a segment with no index. It fails if the index is made meanwhile.
func (v *survey) readFrames(m *memory) (bytes map[uint32]int64, ok bool) {
	bytes = make(map[uint32]int64)
	var pushes []protocol.Push
	for next := 0; ; next += len(pushes) {
		if pushes, ok = v.copyMetas(m, next, pushes[:0]); len(pushes) == 0 {
			return bytes, ok
		}
		for _, push := range pushes {
			for index := range push.Len() {
				batch := push.Batch(index)
				bytes[batch.Partition] += int64(batch.StoredBytes)
			}
		}
	}
}

// copyMetas takes as many as the buffer holds, which is at least one if any is left.
func (v *survey) copyMetas(m *memory, first int, pushes []protocol.Push) (_ []protocol.Push, ok bool) {
	v.store.mutex.Lock()
	defer v.store.mutex.Unlock()
	if m.frames == nil {
		return nil, m.stored.batches == 0
	}
	room := v.buffer
	for _, frame := range m.frames[first:min(first+stepsPerHold, len(m.frames))] {
		if int(frame.metaBytes) > len(room) {
			break
		}
		meta := room[:frame.metaBytes]
		m.buffer.CopyOut(meta, int(frame.address))
		pushes = append(pushes, meta)
		room = room[len(meta):]
	}
	return pushes, true
}

func (v *survey) addFile(f *file) {
	directory := readAhead{buffer: v.buffer[:0]}
	directory.source.use(f)
	defer directory.source.use(nil)
	for number := range f.Runs {
		entry, err := f.ReadEntry(&directory, number, &directory.source.scratch)
		if err != nil {
			v.partial = true
			return
		}
		v.add(entry.Partition, status.Size{SpilledBytes: int64(entry.Bytes) - int64(entry.TableBytes)})
	}
}

func (v *survey) result() status.Partitions {
	all := make([]status.Partition, 0, len(v.sizes))
	for _, number := range slices.Sorted(maps.Keys(v.sizes)) {
		all = append(all, status.Partition{Number: number, Size: v.sizes[number]})
	}
	result := status.Partitions{
		Count:   len(all),
		PerBar:  max((len(all)+status.MaxBars-1)/status.MaxBars, 1),
		Bars:    []status.Partition{},
		Partial: v.partial,
	}
	for neighbours := range slices.Chunk(all, result.PerBar) {
		result.Bars = append(result.Bars, largest(neighbours, 1)...)
	}
	result.Largest = slices.Clone(largest(all, status.MaxLargest))
	if len(all) > 0 {
		result.MedianBytes = all[len(all)/2].Bytes()
	}
	return result
}

// readAhead is a [spill.Source] for small reads in rising order, past the cache.
type readAhead struct {
	source fileSource
	// buffer has the file's bytes from start on.
	buffer []byte
	start  int64
}

func (r *readAhead) ReadFull(destination []byte, offset int64) error {
	if offset+int64(len(destination)) > r.start+int64(len(r.buffer)) {
		r.start = offset
		r.buffer = r.buffer[:min(int64(cap(r.buffer)), r.source.file.Bytes()-offset)]
		if err := spill.ReadFull(&r.source, r.buffer, offset); err != nil {
			return err
		}
	}
	copy(destination, r.buffer[offset-r.start:])
	return nil
}
