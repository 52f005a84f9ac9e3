package store

import (
	"unsafe"

	"github.com/shuttle-rss/shuttle/protocol"
)

// ErrLiveMemory is the BUSY that no spill can end.
var ErrLiveMemory = protocol.Errorf(protocol.StatusBusy,
	"live streams have all the memory that they may take: the worker needs more")

var errNoCredit = protocol.Errorf(protocol.StatusBusy, "the live output has no credit until its readers catch up")

// Appender receives the Append requests of one connection, and so is the one writer of one output. It
// is used like a [Push], and never waits.
type Appender struct {
	intake
	store  *Store
	output *output
}

// NewAppender makes the receiver for one connection, which must close it.
func (s *Store) NewAppender() *Appender {
	return &Appender{store: s}
}

// Begin reserves the memory for an Append. The meta must stay unchanged until it ends.
func (a *Appender) Begin(caller Caller, meta []byte, dataBytes int) (err error) {
	if a.request, err = protocol.ParsePush(meta, dataBytes); err != nil {
		return err
	}
	header := a.request.Header()
	if err := a.Attach(caller, protocol.OutputID{Shuffle: header.Shuffle, Attempt: header.Attempt}); err != nil {
		return err
	}
	// The room after the data stands for the batches' places in their queues, which are on the heap.
	err = a.reserve(dataBytes + 2*a.request.Len()*int(unsafe.Sizeof(liveBatch{})))
	a.store.wakeSpillers()
	if err != nil {
		return err
	}
	a.codec.Seed = a.output.seed
	a.expect(0, dataBytes)
	return nil
}

// Attach makes this the output's writer, as its first Append does.
func (a *Appender) Attach(caller Caller, id protocol.OutputID) error {
	l, key := &a.store.live, outputKey{caller.ID, id}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	found := l.outputs[key]
	switch {
	case found == nil:
		return missingOutput(key.OutputID)
	case found != a.output && (a.output != nil || found.writer != nil || found.ended > 0):
		return protocol.Errorf(protocol.StatusMalformed, "a live output has one connection, which writes no other")
	}
	a.output = found
	found.writer = a
	return nil
}

func (a *Appender) reserve(bytes int) error {
	s := a.store
	s.mutex.Lock()
	defer s.mutex.Unlock()
	l := &s.live
	l.mutex.Lock()
	defer l.mutex.Unlock()
	switch {
	case l.creditLocked(a.output).Bytes == 0:
		return errNoCredit
	case l.heldBytes+bytes > l.maxBytes:
		s.busyPushes.Add(1)
		return ErrLiveMemory
	}
	a.data = s.pool.NewBuffer()
	if !s.withinShareLocked(a.output.application, bytes) || !a.data.Grow(bytes) {
		return s.refusalLocked()
	}
	l.countLocked(a.output.application, a.data.Capacity())
	return nil
}

// Abort gives up an Append that has begun.
func (a *Appender) Abort() {
	a.store.live.mutex.Lock()
	defer a.store.live.mutex.Unlock()
	a.abortLocked()
}

func (a *Appender) abortLocked() {
	a.store.live.countLocked(a.output.application, -a.data.Capacity())
	a.data.Release()
}

// Finish stores the Append, whose data is complete. A batch out of order loses the whole output, so
// that no reader goes on past a gap.
func (a *Appender) Finish() (protocol.Credit, error) {
	a.Filled(0)
	l := &a.store.live
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if a.output.lost && a.firstError == nil {
		a.firstError = missingOutput(a.output.key.OutputID)
	}
	if a.firstError != nil {
		a.abortLocked()
		return protocol.Credit{}, a.firstError
	}
	frame := &liveFrame{output: a.output, data: a.data, batches: 1}
	a.output.heldBytes += frame.data.Capacity()
	err := a.queueLocked(frame)
	l.releaseLocked(frame)
	if err != nil {
		l.loseLocked(a.output)
		return protocol.Credit{}, err
	}
	a.store.pushedBytes.Add(uint64(a.end))
	return l.creditLocked(a.output), nil
}

func (a *Appender) queueLocked(frame *liveFrame) error {
	offset := 0
	for index := range a.request.Len() {
		batch := a.request.Batch(index)
		stream, err := a.output.stream(batch.Partition)
		if err != nil {
			return err
		}
		if stream.ended || batch.Sequence != stream.next {
			return protocol.Errorf(protocol.StatusMalformed, "%s is out of order in its live stream", batch.String())
		}
		stream.next++
		if batch.Flags&protocol.FlagLast != 0 {
			stream.ended = true
			a.output.ended++
		}
		if !stream.left {
			frame.batches++
			stream.queue = append(stream.queue, liveBatch{Batch: batch, frame: frame, offset: offset})
			stream.offerLocked()
		}
		offset += int(batch.StoredBytes)
	}
	return nil
}

// Close loses the output, unless all its streams have ended.
func (a *Appender) Close() {
	if a.output == nil {
		return
	}
	l := &a.store.live
	l.mutex.Lock()
	defer l.mutex.Unlock()
	a.output.writer = nil
	if a.output.ended < a.output.partitions {
		l.loseLocked(a.output)
	}
	l.retireLocked(a.output)
}
