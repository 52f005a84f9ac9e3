package store

import (
	"time"

	"github.com/shuttle-rss/shuttle/bufferpool"
	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	minWindowBytes = 256 << 10
	maxWindowBytes = 8 << 20
)

var (
	errNoMemory = protocol.Errorf(protocol.StatusBusy, "the worker is out of memory until it has spilled")
	errSealed   = protocol.Errorf(protocol.StatusBusy, "the push arrived while its segment was being sealed")
)

// Push receives the pushes of one connection, one at a time, straight into their segments' memory.
// It allocates nothing and never waits.
//
// After a successful [Push.Begin], fill [Push.Room] and report it to [Push.Filled] until the data
// is complete, and then call [Push.Finish]. A push holds pins of its own on its memory, so it is safe
// from whatever happens to its segment meanwhile.
type Push struct {
	intake
	store *Store

	segment   *segment
	frame     frame
	load      load
	oversized []uint32
}

// NewPush makes the receiver for one connection.
func (s *Store) NewPush() *Push {
	return &Push{store: s, intake: intake{data: s.pool.NewBuffer()}}
}

// Begin reserves the memory for a push. The meta must stay unchanged until the push ends.
func (p *Push) Begin(caller Caller, meta []byte, dataBytes int) error {
	request, err := protocol.ParsePush(meta, dataBytes)
	if err != nil {
		return err
	}
	p.request = request
	p.load = load{batches: request.Len()}
	for index := range request.Len() {
		if batch := request.Batch(index); p.store.sorting.limits.sortable(&batch) {
			p.load.keyedBytes += int(batch.RawBytes)
		}
	}
	err = p.reserve(caller, dataBytes)
	p.store.wakeSpillers()
	if err != nil {
		return err
	}
	p.data.CopyIn(p.offset, meta)
	p.expect(p.offset+len(meta), dataBytes)
	return nil
}

func (p *Push) reserve(caller Caller, dataBytes int) error {
	s := p.store
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.draining.Load() {
		return errDraining
	}
	shuffle, err := s.findOrAddShuffleLocked(caller, p.request.Header().Shuffle)
	if err != nil {
		return err
	}
	frameBytes := len(p.request) + dataBytes
	if err := s.checkQuotaLocked(shuffle, frameBytes); err != nil {
		return err
	}
	if !s.withinShareLocked(shuffle.application, frameBytes) {
		return s.refusalLocked()
	}
	var target *memory
	if shuffle.open != nil && shuffle.open.inMemory().fits(frameBytes, p.load) {
		target = shuffle.open.inMemory()
	} else {
		s.closeLocked(shuffle.open)
		target = s.newMemory(shuffle.seed, s.startID+s.segmentsMade)
	}
	address, ok := target.reserveLocked(frameBytes, p.load)
	if !ok {
		return s.refusalLocked()
	}
	if shuffle.open == nil {
		s.openLocked(shuffle, target)
	}
	target.arriving++
	shuffle.application.arrivingBytes += frameBytes
	p.segment = shuffle.open
	p.segment.idle = false
	p.frame = frame{address: uint32(address), metaBytes: uint32(len(p.request))}
	p.offset = p.data.Share(&target.buffer, address, frameBytes)
	p.codec.Seed = shuffle.seed
	return nil
}

// refusalLocked says why there is no memory.
func (s *Store) refusalLocked() error {
	s.busyPushes.Add(1)
	if failure := s.spillFailureLocked(); failure != nil {
		return protocol.Errorf(protocol.StatusFull, "the worker is out of memory and cannot spill: %v", failure)
	}
	return errNoMemory
}

// Finish stores the push, whose data is complete, and returns its oversized partitions, which last
// until the next push. After an error none of it is stored.
func (p *Push) Finish() ([]uint32, error) {
	p.Filled(0)
	sizes := &p.segment.shuffle.sizes
	if err := p.conclude(p.firstError); err != nil {
		return nil, err
	}
	limitBytes := min(p.store.config.MemoryBytes/oversizedShare, maxPartitionBytes)
	p.oversized = sizes.add(p.oversized[:0], p.request, p.end-p.start, limitBytes)
	return p.oversized, nil
}

// Abort gives up a push that has begun.
func (p *Push) Abort() {
	_ = p.conclude(errSealed)
}

func (p *Push) conclude(failure error) error {
	s, segment := p.store, p.segment
	p.segment = nil
	p.data.Release()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	frameBytes := len(p.request) + p.end - p.start
	segment.shuffle.application.arrivingBytes -= frameBytes
	target := segment.inMemory()
	if target == nil || target.sealed {
		// The index is made without this push. Its resend opens a new segment, or learns that the
		// shuffle is dropped.
		return errSealed
	}
	target.arriving--
	if target.arriving == 0 && segment.shuffle.open != segment {
		s.sorting.wake()
	}
	if failure == nil && s.draining.Load() {
		// The drain may have counted this segment as empty already.
		failure = errDraining
	}
	if failure != nil {
		if target.stored.batches == 0 && target.arriving == 0 {
			s.removeLocked(segment)
		}
		return failure
	}
	target.frames = append(target.frames, p.frame)
	if target.stored.keyedBytes == 0 && p.load.keyedBytes > 0 {
		s.sorting.waiting = append(s.sorting.waiting, segment)
	}
	target.stored = target.stored.plus(p.load)
	segment.pushedBytes += int64(frameBytes)
	segment.shuffle.countStored(int64(frameBytes))
	s.pushedBytes.Add(uint64(p.end - p.start))
	if target.stored == p.load {
		// The segment could not be spilled while it was empty.
		s.wakeSpillers()
	}
	return nil
}

// Window is the unacknowledged bytes that each of so many connections may have. It shrinks with the
// free memory, so that little is sent in vain when that runs out.
func (s *Store) Window(connections int) uint32 {
	share := s.pool.Usage().Available() / 2 / max(1, connections)
	return uint32(min(max(share, minWindowBytes), maxWindowBytes))
}

// AwaitRoom returns when a caller's push of so many bytes may fit, when the deadline passes, or on cancel.
func (s *Store) AwaitRoom(caller Caller, bytes int, deadline time.Time, cancel <-chan struct{}) {
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	for {
		s.mutex.Lock()
		roomMade, application := s.roomMade, s.applications[caller.ID]
		allowed := application == nil || s.withinShareLocked(application, bytes)
		s.mutex.Unlock()
		if allowed && s.pool.Usage().Available() >= bytes+indexBytes(protocol.MaxPushBatches)+bufferpool.BlockBytes {
			return
		}
		select {
		case <-roomMade:
		case <-timer.C:
			return
		case <-cancel:
			return
		}
	}
}

func (s *Store) announceRoom() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	close(s.roomMade)
	s.roomMade = make(chan struct{})
}
