package store

import (
	"sync"
	"time"

	"github.com/shuttle-rss/shuttle/bufferpool"
	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	// outputBytes is how far a writer may be ahead of its slowest reader. More would only lengthen
	// the queue that a checkpoint's barrier waits in.
	outputBytes = 1 << 20

	// Live memory cannot be spilled, so it stays below the watermark. Credit ends at creditPercent,
	// but for outputs that hold nothing. memoryPerOutput limits their number, so that with a frame of
	// some 300 KiB each they stay below maxLivePercent, where all must wait.
	creditPercent   = 25
	maxLivePercent  = 60
	memoryPerOutput = 1 << 20
	// streamBytes is about what a stream takes of the heap. Wide outputs set as much of the pool aside.
	streamBytes = 192
)

// live holds the live outputs. Their batches stay in memory from the writer's Append until they are
// sent to their one reader, and never see a segment or a file.
type live struct {
	creditBytes, maxBytes, maxOutputs int

	// mutex guards these, and all outputs, streams, frames and followers. It comes after Store.mutex.
	mutex   sync.Mutex
	outputs map[outputKey]*output
	// heldBytes is all their memory, with what is set aside and the frames that are arriving.
	heldBytes, setAsideBytes int
}

type outputKey struct {
	application protocol.ApplicationID
	protocol.OutputID
}

// output lasts until it is lost, or until all its streams are over and nobody has to do with it.
type output struct {
	key         outputKey
	application *application
	seed        protocol.Checksum
	partitions  int
	streams     map[uint32]*liveStream
	setAside    bufferpool.Buffer
	writer      *Appender
	// heldBytes is what its frames take.
	heldBytes int
	// These count streams.
	ended, acknowledged, followed int
	// lastUse is when it was last seen with a writer or a reader.
	lastUse time.Time
	// trimmed wakes a Watch.
	trimmed chan struct{}
	lost    bool
}

type liveStream struct {
	output *output
	queue  []liveBatch
	next   uint32
	// left says that its reader has gone, so that its batches are thrown away.
	ended, acknowledged, left bool

	follower    *Follower
	handle      uint32
	creditBytes int64
	// listed says that the stream is among its follower's ready ones.
	listed bool
}

type liveBatch struct {
	protocol.Batch
	frame  *liveFrame
	offset int
}

// liveFrame is the data of one Append. It is freed when the last of its batches is gone.
type liveFrame struct {
	output  *output
	data    bufferpool.Buffer
	batches int
}

func (l *live) init(capacityBytes int) {
	l.creditBytes = capacityBytes / 100 * creditPercent
	l.maxBytes = capacityBytes / 100 * maxLivePercent
	l.maxOutputs = capacityBytes / memoryPerOutput
	l.outputs = make(map[outputKey]*output)
}

// Open makes a live output, unless it exists.
func (s *Store) Open(caller Caller, open protocol.Open) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.draining.Load() {
		return errDraining
	}
	application, err := s.applicationLocked(caller)
	if err != nil {
		return err
	}
	if _, err := s.findShuffleLocked(caller, open.Output.Shuffle); err != nil {
		return err
	}
	l, key := &s.live, outputKey{caller.ID, open.Output}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.outputs[key] != nil {
		return nil
	}
	if free := l.maxOutputs - len(l.outputs); application.outputs >= HeldPerFree*free {
		return protocol.Errorf(protocol.StatusOverloaded,
			"the worker's memory allows %d live outputs, and one application cannot have them all", l.maxOutputs)
	}
	setAside, setAsideBytes := s.pool.NewBuffer(), int(open.Partitions)*streamBytes&^(bufferpool.BlockBytes-1)
	if l.setAsideBytes+setAsideBytes > l.creditBytes || !setAside.Grow(setAsideBytes) {
		return protocol.Errorf(protocol.StatusOverloaded,
			"the worker has no memory for %d more live streams", open.Partitions)
	}
	l.setAsideBytes += setAsideBytes
	l.countLocked(application, setAsideBytes)
	application.outputs++
	l.outputs[key] = &output{
		key:         key,
		application: application,
		seed:        protocol.Scope{Application: caller.ID, Shuffle: open.Output.Shuffle}.Seed(),
		partitions:  int(open.Partitions),
		streams:     make(map[uint32]*liveStream),
		setAside:    setAside,
		lastUse:     s.config.Now(),
		trimmed:     make(chan struct{}, 1),
	}
	return nil
}

// Watch returns an output's credit as soon as it has any, and at the latest at the deadline or on cancel.
func (s *Store) Watch(
	caller Caller, id protocol.OutputID, deadline <-chan time.Time, cancel <-chan struct{},
) (protocol.Credit, error) {
	for waiting := true; ; {
		credit, trimmed, err := s.live.credit(outputKey{caller.ID, id})
		if err != nil || credit.Bytes > 0 || !waiting {
			return credit, err
		}
		select {
		case <-trimmed:
		case <-deadline:
			waiting = false
		case <-cancel:
			waiting = false
		}
	}
}

func (l *live) credit(key outputKey) (protocol.Credit, <-chan struct{}, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	found := l.outputs[key]
	if found == nil {
		return protocol.Credit{}, nil, missingOutput(key.OutputID)
	}
	return l.creditLocked(found), found.trimmed, nil
}

// creditLocked never keeps an output that holds nothing waiting. Its readers may need its next batch,
// a barrier, before they take what the other outputs hold.
func (l *live) creditLocked(o *output) protocol.Credit {
	credit := protocol.Credit{Acknowledged: uint32(o.acknowledged)}
	if o.heldBytes == 0 || l.heldBytes < l.creditBytes {
		credit.Bytes = uint32(max(outputBytes-o.heldBytes, 0))
	}
	return credit
}

func missingOutput(id protocol.OutputID) error {
	return protocol.Errorf(protocol.StatusMissing,
		"the worker does not have the live output of attempt %d in shuffle %d: its writer has failed, "+
			"or the worker has restarted", id.Attempt, id.Shuffle)
}

func (o *output) stream(partition uint32) (*liveStream, error) {
	if int(partition) >= o.partitions {
		return nil, protocol.Errorf(protocol.StatusMalformed,
			"partition %d is not one of the live output's %d", partition, o.partitions)
	}
	if o.streams[partition] == nil {
		o.streams[partition] = &liveStream{output: o}
	}
	return o.streams[partition], nil
}

func (l *live) countLocked(holder *application, bytes int) {
	holder.liveBytes.Add(int64(bytes))
	l.heldBytes += bytes
}

// releaseLocked lets go of one of a frame's batches.
func (l *live) releaseLocked(frame *liveFrame) {
	if frame.batches--; frame.batches > 0 {
		return
	}
	frame.output.heldBytes -= frame.data.Capacity()
	l.countLocked(frame.output.application, -frame.data.Capacity())
	frame.data.Release()
	signal(frame.output.trimmed)
}

func (l *live) emptyLocked(stream *liveStream) {
	for _, batch := range stream.queue {
		l.releaseLocked(batch.frame)
	}
	stream.queue = nil
}

// retireLocked removes an output if nobody needs it any more.
func (l *live) retireLocked(o *output) {
	if o.ended == o.partitions && o.writer == nil && o.followed == 0 && o.heldBytes == 0 {
		l.loseLocked(o)
	}
}

// loseLocked removes an output, and fails the readers that have not had all of it.
func (l *live) loseLocked(o *output) {
	if o.lost {
		return
	}
	o.lost = true
	delete(l.outputs, o.key)
	o.application.outputs--
	l.setAsideBytes -= o.setAside.Capacity()
	l.countLocked(o.application, -o.setAside.Capacity())
	o.setAside.Release()
	for _, stream := range o.streams {
		if stream.follower != nil && (!stream.ended || len(stream.queue) > 0) {
			stream.follower.failLocked(missingOutput(o.key.OutputID))
		}
		l.emptyLocked(stream)
	}
	signal(o.trimmed)
}

// loseIf is for dropped shuffles and ended leases.
func (l *live) loseIf(doomed func(*output) bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, o := range l.outputs {
		if doomed(o) {
			l.loseLocked(o)
		}
	}
}

// expireOutputs removes those whose tasks never came, or never read them, while their job goes on.
func (s *Store) expireOutputs(now time.Time) {
	s.live.loseIf(func(o *output) bool {
		if o.writer != nil || o.followed > 0 {
			o.lastUse = now
		}
		return now.Sub(o.lastUse) >= s.config.Lease
	})
}

func (l *live) usage() (outputs, bytes int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return len(l.outputs), l.heldBytes
}
