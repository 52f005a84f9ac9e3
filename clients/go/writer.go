package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/sortengine"
)

const (
	// batchBytes is what LZ4 needs for its best ratio, and little enough to stay in cache.
	batchBytes = 64 << 10
	// maxBufferedBytes bounds the partitions' buffers together, and maxOpenBytes the open frames.
	maxBufferedBytes = 64 << 20
	maxOpenBytes     = 16 << 20
)

var errClosed = errors.New("the writer or reader is closed")

// Writer writes the streams of one attempt. A shuffle has either plain records, for a [Reader], or
// keyed ones, for a [SortedReader]. After an error every call returns that error.
type Writer struct {
	shuffle *Shuffle
	attempt Attempt
	codec   protocol.Codec
	pusher  pusher
	err     error

	streams       map[uint32]*openStream
	bufferedBytes int
	records       int
	// keyed says that the records came from WriteKeyed, and encoded is the last of them.
	keyed   bool
	encoded []byte
	// open has the frame being filled for each home, or nil.
	open       []*frame
	frameBytes int
}

type openStream struct {
	partition, sequence uint32
	buffer              []byte
	tally               sortengine.Tally
}

// NewWriter starts an attempt. Ending ctx ends the writer's waits. Finish with Close or Abort.
func (s *Shuffle) NewWriter(ctx context.Context, attempt Attempt) *Writer {
	return &Writer{
		shuffle:    s,
		attempt:    attempt,
		codec:      protocol.Codec{Seed: s.seed},
		pusher:     newPusher(ctx, s),
		streams:    make(map[uint32]*openStream),
		open:       make([]*frame, len(s.workers)),
		frameBytes: min(frameBytes, maxOpenBytes/len(s.workers)),
	}
}

// Write copies one plain record, of any size, to a partition. Plain records are opaque: a reader
// gets them back joined together, so they must say their own length.
func (w *Writer) Write(partition uint32, record []byte) error {
	if stream := w.stream(partition, 1, false); stream != nil {
		w.append(stream, record)
	}
	return w.err
}

// WriteKeyed copies one keyed record to a partition. Keys compare as unsigned bytes.
func (w *Writer) WriteKeyed(partition uint32, key, value []byte) error {
	if w.err == nil && max(len(key), len(value)) > math.MaxInt32 {
		w.err = fmt.Errorf("a key has %d bytes and its value %d; the limit is %d each", len(key), len(value), math.MaxInt32)
	}
	if stream := w.stream(partition, 1, true); stream != nil {
		w.encoded = sortengine.AppendRecord(w.encoded[:0], key, value)
		w.append(stream, w.encoded)
	}
	return w.err
}

func (w *Writer) append(stream *openStream, record []byte) {
	if len(stream.buffer)+len(record) > batchBytes || stream.tally.Records == batchBytes {
		w.cut(stream, 0)
	}
	if len(record) > protocol.MaxBatchBytes {
		w.span(stream, record)
		return
	}
	w.bufferedBytes -= cap(stream.buffer)
	stream.buffer = append(stream.buffer, record...)
	w.bufferedBytes += cap(stream.buffer)
	if w.keyed {
		stream.tally.Add(record)
	} else {
		stream.tally.Records++
	}
	if w.bufferedBytes > maxBufferedBytes {
		w.freeBuffers()
	}
}

// span writes a record that needs batches of its own. Workers never sort those.
func (w *Writer) span(stream *openStream, record []byte) {
	for ; len(record) > protocol.MaxBatchBytes; record = record[protocol.MaxBatchBytes:] {
		w.addBatch(stream, record[:protocol.MaxBatchBytes], protocol.Batch{Flags: protocol.FlagContinued}, mustCopy)
	}
	w.addBatch(stream, record, protocol.Batch{Records: 1}, mustCopy)
}

// WriteBatch writes whole plain records, of up to 1 MiB together, as one batch. It does not copy them,
// so they must not change until Flush, Close or Abort returns.
func (w *Writer) WriteBatch(partition uint32, records []byte, count int) error {
	if w.err == nil && (len(records) > protocol.MaxBatchBytes || count < 1 || count > protocol.MaxBatchBytes) {
		w.err = fmt.Errorf("a batch has %d records in %d bytes; it takes at least one record and at most %d bytes",
			count, len(records), protocol.MaxBatchBytes)
	}
	if stream := w.stream(partition, count, false); stream != nil {
		w.cut(stream, 0)
		w.addBatch(stream, records, protocol.Batch{Records: uint32(count)}, mayBorrow)
	}
	return w.err
}

// Flush returns when workers have acknowledged all that was written.
func (w *Writer) Flush() error {
	for _, stream := range w.streams {
		w.cut(stream, 0)
	}
	w.drain()
	return w.err
}

// Close ends the streams, and returns them once workers have acknowledged everything. They are what
// readers must expect if this attempt wins. A partition with no records has no stream.
func (w *Writer) Close() ([]Stream, error) {
	defer w.Abort()
	var written []Stream
	for _, partition := range slices.Sorted(maps.Keys(w.streams)) {
		w.cut(w.streams[partition], protocol.FlagLast)
		written = append(written, Stream{Attempt: w.attempt, Partition: partition})
	}
	w.drain()
	if w.err != nil {
		return nil, w.err
	}
	if w.pusher.acknowledgedRecords != w.records {
		panic(fmt.Sprintf("client: %d records were written, and %d acknowledged", w.records, w.pusher.acknowledgedRecords))
	}
	return written, nil
}

// Abort gives up the attempt. It does nothing after Close.
func (w *Writer) Abort() {
	w.pusher.close()
	w.streams = nil
	if w.err == nil {
		w.err = errClosed
	}
}

// stream counts records on their way in, and returns nil if the writer has failed.
func (w *Writer) stream(partition uint32, records int, keyed bool) *openStream {
	if w.err == nil && w.records > 0 && keyed != w.keyed {
		w.err = errors.New("a shuffle cannot have both plain and keyed records")
	}
	if w.err == nil && w.attempt.Map == math.MaxUint32 {
		w.err = fmt.Errorf("map %d is past the limit", w.attempt.Map)
	}
	if w.err == nil && partition >= protocol.MaxPartitions {
		w.err = fmt.Errorf("partition %d is past the limit of %d partitions", partition, protocol.MaxPartitions)
	}
	if w.err != nil {
		return nil
	}
	w.records += records
	w.keyed = keyed
	stream := w.streams[partition]
	if stream == nil {
		stream = &openStream{partition: partition}
		w.streams[partition] = stream
	}
	return stream
}

// cut turns a stream's buffered records into a batch. Only a last batch may be empty.
func (w *Writer) cut(stream *openStream, flags protocol.Flags) {
	if stream.tally.Records == 0 && flags != protocol.FlagLast {
		return
	}
	if w.keyed {
		flags |= protocol.FlagKeyed
	}
	batch := protocol.Batch{Records: uint32(stream.tally.Records), Digest: stream.tally.Digest, Flags: flags}
	w.addBatch(stream, stream.buffer, batch, mustCopy)
	stream.buffer = stream.buffer[:0]
	stream.tally = sortengine.Tally{}
}

func (w *Writer) freeBuffers() {
	for _, stream := range w.streams {
		w.cut(stream, 0)
		stream.buffer = nil
	}
	w.bufferedBytes = 0
}

// ownership says whether a batch's bytes stay as they are until they are acknowledged.
type ownership bool

const (
	mustCopy  ownership = false
	mayBorrow ownership = true
)

// addBatch gives a batch, which describes its records, its identity and its payload.
func (w *Writer) addBatch(stream *openStream, raw []byte, batch protocol.Batch, owner ownership) {
	if w.err != nil {
		return
	}
	home := w.shuffle.firstTarget(w.attempt.ID, stream.partition, stream.sequence)
	if w.open[home] == nil {
		header := protocol.PushHeader{Shuffle: w.shuffle.number, Attempt: w.attempt.ID, Map: w.attempt.Map}
		w.open[home] = newFrame(header)
	}
	frame := w.open[home]
	payload := w.payload(frame, raw, owner)
	batch.Attempt = w.attempt.ID
	batch.Map = w.attempt.Map
	batch.Partition = stream.partition
	batch.Sequence = stream.sequence
	stream.sequence++
	w.codec.Seal(&batch, payload, len(raw))
	frame.add(&batch, payload)
	if frame.dataBytes >= w.frameBytes || frame.batches == protocol.MaxPushBatches {
		w.send(home)
	}
}

func (w *Writer) payload(frame *frame, raw []byte, owner ownership) []byte {
	var payload []byte
	if !w.shuffle.client.config.DisableCompression {
		payload = w.codec.Compress(frame.room(len(raw)), raw)
	}
	if payload == nil {
		if owner == mayBorrow {
			return raw
		}
		payload = frame.room(len(raw))
		copy(payload, raw)
	}
	frame.keep(payload)
	return payload
}

func (w *Writer) send(home int) {
	if frame := w.open[home]; frame != nil && w.err == nil {
		w.open[home] = nil
		w.err = w.pusher.push(frame, home)
	}
}

func (w *Writer) drain() {
	for home := range w.open {
		w.send(home)
	}
	if w.err == nil {
		w.err = w.pusher.drain()
	}
}
