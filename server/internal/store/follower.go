package store

import (
	"github.com/shuttle-rss/shuttle/protocol"
)

// maxTailBatches and maxGatherBytes end a reply, so that its pieces fit one write.
const maxTailBatches = 400

// Follower is the reader of some live streams, for one connection. It has one user at a time.
type Follower struct {
	store  *Store
	caller Caller
	wake   chan struct{}
	// taken has the frame of each batch that is on its way to the peer.
	taken []*liveFrame

	// These are guarded by live.mutex. ready streams have a batch and credit, and take turns.
	streams map[uint32]*liveStream
	ready   []*liveStream
	failure error
}

// NewFollower makes the reader for one connection, which must close it.
func (s *Store) NewFollower(caller Caller) *Follower {
	return &Follower{store: s, caller: caller, wake: make(chan struct{}, 1), streams: make(map[uint32]*liveStream)}
}

// Wake has a value when [Follower.Take] may have news.
func (f *Follower) Wake() <-chan struct{} {
	return f.wake
}

func (f *Follower) failLocked(failure error) {
	if f.failure == nil {
		f.failure = failure
	}
	signal(f.wake)
}

// offerLocked tells the stream's follower if it has something to send.
func (s *liveStream) offerLocked() {
	if s.follower != nil && !s.listed && len(s.queue) > 0 && s.creditBytes > 0 {
		s.listed = true
		s.follower.ready = append(s.follower.ready, s)
		signal(s.follower.wake)
	}
}

// Obey carries out the orders of a Tail. One that fails makes every later Take fail.
func (f *Follower) Obey(orders []protocol.Order) {
	f.store.live.mutex.Lock()
	defer f.store.live.mutex.Unlock()
	for _, order := range orders {
		if err := f.obeyLocked(order); err != nil {
			f.failLocked(err)
			return
		}
	}
}

func (f *Follower) obeyLocked(order protocol.Order) error {
	if order.Flags&protocol.OrderFollow != 0 {
		if err := f.followLocked(order); err != nil {
			return err
		}
	}
	stream := f.streams[order.Handle]
	if stream == nil {
		return protocol.Errorf(protocol.StatusMalformed, "the connection follows no stream as %d", order.Handle)
	}
	stream.creditBytes += int64(order.CreditBytes)
	if order.Flags&protocol.OrderAcknowledge != 0 && !stream.acknowledged {
		stream.acknowledged = true
		stream.output.acknowledged++
	}
	if order.Flags&protocol.OrderLeave != 0 {
		f.leaveLocked(stream)
	}
	stream.offerLocked()
	return nil
}

func (f *Follower) followLocked(order protocol.Order) error {
	found := f.store.live.outputs[outputKey{f.caller.ID, order.Output}]
	if found == nil {
		return missingOutput(order.Output)
	}
	stream, err := found.stream(order.Partition)
	switch {
	case err != nil:
		return err
	case stream.follower != nil || stream.left || f.streams[order.Handle] != nil:
		return protocol.Errorf(protocol.StatusMalformed, "a live stream is followed only once, under a handle of its own")
	case len(f.streams) >= protocol.MaxFollowedStreams:
		return protocol.Errorf(protocol.StatusMalformed,
			"a connection follows %d live streams at most", protocol.MaxFollowedStreams)
	}
	stream.follower = f
	stream.handle = order.Handle
	found.followed++
	f.streams[order.Handle] = stream
	return nil
}

func (f *Follower) leaveLocked(stream *liveStream) {
	delete(f.streams, stream.handle)
	stream.follower = nil
	stream.left = true
	stream.output.followed--
	f.store.live.emptyLocked(stream)
	f.store.live.retireLocked(stream.output)
}

// Take adds the batches that can be sent now to a reply's meta and the pieces of its data. Those last
// until [Follower.Release], and count against their writers' credit until then.
func (f *Follower) Take(meta []byte, pieces [][]byte) (_ []byte, _ [][]byte, dataBytes int, err error) {
	f.store.live.mutex.Lock()
	defer f.store.live.mutex.Unlock()
	for f.failure == nil && len(f.ready) > 0 && len(f.taken) < maxTailBatches && dataBytes < maxGatherBytes {
		stream := f.ready[0]
		f.ready[0] = nil
		f.ready = f.ready[1:]
		stream.listed = false
		if len(stream.queue) == 0 {
			continue
		}
		batch := stream.queue[0]
		stream.queue[0] = liveBatch{}
		if stream.queue = stream.queue[1:]; len(stream.queue) == 0 {
			stream.queue = nil
		}
		stream.creditBytes -= int64(batch.StoredBytes) + protocol.LiveBatchCost
		stream.offerLocked()
		f.taken = append(f.taken, batch.frame)
		meta = protocol.AppendTailEntry(meta, stream.handle, &batch.Batch)
		for done := 0; done < int(batch.StoredBytes); done += len(pieces[len(pieces)-1]) {
			pieces = append(pieces, batch.frame.data.Piece(batch.offset+done, int(batch.StoredBytes)-done))
		}
		dataBytes += int(batch.StoredBytes)
	}
	return meta, pieces, dataBytes, f.failure
}

// Release frees what Take has returned.
func (f *Follower) Release() {
	f.store.live.mutex.Lock()
	defer f.store.live.mutex.Unlock()
	for _, frame := range f.taken {
		f.store.live.releaseLocked(frame)
	}
	clear(f.taken)
	f.taken = f.taken[:0]
}

// Close leaves all streams.
func (f *Follower) Close() {
	f.store.live.mutex.Lock()
	defer f.store.live.mutex.Unlock()
	for _, stream := range f.streams {
		f.leaveLocked(stream)
	}
}
