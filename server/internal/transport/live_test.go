package transport

import (
	"encoding/binary"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/protocol"
)

func openOutput(attempt uint64, partitions uint32) []byte {
	open := protocol.Open{Output: protocol.OutputID{Shuffle: 1, Attempt: attempt}, Partitions: partitions}
	return frame(protocol.KindOpen, open.Append(nil), nil)
}

// appendOf is one batch of partition 0, and the last if it is empty.
func appendOf(attempt uint64, sequence uint32, payload []byte) []byte {
	batch := protocol.Batch{Attempt: attempt, Sequence: sequence}
	if len(payload) == 0 {
		batch.Flags = protocol.FlagLast
	}
	(&protocol.Codec{Seed: seed}).Seal(&batch, payload, len(payload))
	meta := protocol.AppendPushEntry(protocol.PushHeader{Shuffle: 1, Attempt: attempt}.Append(nil), &batch)
	return frame(protocol.KindAppend, meta, payload)
}

func follow(attempt uint64, creditBytes uint32) protocol.Order {
	return protocol.Order{
		Output: protocol.OutputID{Shuffle: 1, Attempt: attempt},
		Handle: uint32(attempt), CreditBytes: creditBytes, Flags: protocol.OrderFollow,
	}
}

func tail(orders ...protocol.Order) []byte {
	var meta []byte
	for _, order := range orders {
		meta = order.Append(meta)
	}
	return frame(protocol.KindTail, meta, nil)
}

func (w *testWorker) liveWriter(t testing.TB, attempt uint64) peer {
	p := w.greeted(t)
	p.send(openOutput(attempt, 1))
	p.succeeds()
	return p
}

// appends returns the credit.
func (p peer) appends(attempt uint64, sequence uint32, payload []byte) uint32 {
	p.send(appendOf(attempt, sequence, payload))
	header, meta, _ := p.receive()
	require.Equal(p.t, protocol.StatusOK, header.Status, "%s", meta)
	return binary.LittleEndian.Uint32(meta)
}

func TestAWriterHasCreditOnlyAsFarAsItsReaderGivesIt(t *testing.T) {
	w := startWorker(t, 10)
	writer, reader, payload := w.liveWriter(t, 1), w.greeted(t), noise(500_000)
	require.NotZero(t, writer.appends(1, 0, payload))
	require.Zero(t, writer.appends(1, 1, payload))
	writer.send(appendOf(1, 2, payload))
	writer.isRefused(protocol.StatusBusy)

	// The second request ends the wait of the first, and so on.
	reader.send(tail(follow(1, 0)), tail(protocol.Order{Handle: 1, CreditBytes: 1}), tail(), listAll)
	require.Empty(t, reader.succeeds())
	require.Equal(t, payload, reader.succeeds())
	require.Empty(t, reader.succeeds())
	reader.succeeds()
	require.Zero(t, writer.appends(1, 2, payload))
}

func TestAGapOrARepeatInALiveStreamFailsItsReader(t *testing.T) {
	w := startWorker(t, 10)
	for attempt, sequence := range []uint32{0, 2} {
		writer, reader := w.liveWriter(t, uint64(attempt)), w.greeted(t)
		writer.appends(uint64(attempt), 0, noise(10))
		reader.send(tail(follow(uint64(attempt), 1000)), tail())
		require.Equal(t, noise(10), reader.succeeds())
		writer.send(appendOf(uint64(attempt), sequence, noise(10)))
		writer.isRefused(protocol.StatusMalformed)
		reader.isRefused(protocol.StatusMissing)
	}
	require.Zero(t, w.store.Stats().Memory.Buffered)
}

func TestALiveStreamHasOneWriterAndOneReader(t *testing.T) {
	w := startWorker(t, 10)
	w.liveWriter(t, 1).appends(1, 0, noise(1))
	reader, second := w.greeted(t), w.greeted(t)
	reader.send(tail(follow(1, 1)))
	reader.succeeds()
	second.send(appendOf(1, 1, noise(1)), tail(follow(1, 1)))
	second.isRefused(protocol.StatusMalformed)
	second.isRefused(protocol.StatusMalformed)
}

func TestLiveOutputsEndWhenReadDroppedOrForgotten(t *testing.T) {
	w := startWorker(t, 10)
	finished := func(attempt uint64) {
		writer := w.liveWriter(t, attempt)
		writer.appends(attempt, 0, noise(10))
		writer.appends(attempt, 1, nil)
		require.NoError(t, writer.Close())
		workertest.Await(t, "the writer is gone", func() bool { return w.sessions.count() == 1 })
		require.Equal(t, 1, w.store.Stats().LiveOutputs)
	}
	p := w.greeted(t)
	lease := func(dropped ...protocol.ShuffleRange) {
		p.send(frame(protocol.KindLease, protocol.Lease{Dropped: dropped}.Append(nil), nil))
		p.succeeds()
	}
	isEmpty := func() {
		stats := w.store.Stats()
		require.Zero(t, stats.LiveOutputs+stats.LiveBytes+stats.Memory.Buffered)
	}

	finished(1)
	p.send(tail(follow(1, 1000)), tail(protocol.Order{Handle: 1, Flags: protocol.OrderLeave}), listAll)
	require.Equal(t, noise(10), p.succeeds())
	p.succeeds()
	p.succeeds()
	isEmpty()

	finished(2)
	for range 2 {
		w.elapsed.Add(int64(40 * time.Minute))
		lease()
		w.store.Tick()
	}
	isEmpty()

	finished(3)
	lease(protocol.ShuffleRange{First: 1, Last: 1})
	isEmpty()
	p.send(openOutput(4, 1))
	p.isRefused(protocol.StatusDropped)
}

func TestBackedUpLiveOutputsAllStillMoveAndCauseNoSpills(t *testing.T) {
	w := startWorker(t, 1000)
	p, payload := w.greeted(t), noise(300_000)
	for attempt := uint64(0); ; attempt++ {
		p.send(openOutput(attempt, 1))
		if header, _, _ := p.receive(); header.Status != protocol.StatusOK {
			require.Equal(t, protocol.StatusOverloaded, header.Status)
			require.Greater(t, int(attempt), 150)
			break
		}
		writer := w.greeted(t)
		for sequence := uint32(0); writer.appends(attempt, sequence, payload) > 0; {
			sequence++
		}
	}
	stats := w.store.Stats()
	require.Less(t, stats.LiveBytes, stats.Memory.Capacity*6/10)

	other := w.greetedAs(t, protocol.Token{2})
	other.send(openOutput(1, 1))
	other.succeeds()
}

func TestAWriterThatGoesBeforeItsFirstBatchFailsItsReader(t *testing.T) {
	w := startWorker(t, 10)
	writer, reader := w.liveWriter(t, 1), w.greeted(t)
	writer.send(frame(protocol.KindWatch, protocol.OutputID{Shuffle: 1, Attempt: 1}.Append(nil), nil))
	writer.succeeds()
	require.NoError(t, writer.Close())
	workertest.Await(t, "the writer is gone", func() bool { return w.sessions.count() == 1 })
	reader.send(tail(follow(1, 1)))
	reader.isRefused(protocol.StatusMissing)
}

func TestTheStreamsOfWideOutputsCountAsMemory(t *testing.T) {
	w := startWorker(t, 10)
	p := w.greeted(t)
	for attempt := range uint64(20) {
		p.send(openOutput(attempt, protocol.MaxLivePartitions))
		p.receive()
	}
	stats := w.store.Stats()
	require.Less(t, stats.LiveOutputs, 20)
	require.Equal(t, stats.LiveOutputs*6<<20, stats.Memory.Buffered)
}
