package client_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server"
)

func TestDamageToAnyPartOfAFileIsLostDataAndARerunMendsIt(t *testing.T) {
	flip := func(offset int) func([]byte) []byte {
		return func(content []byte) []byte {
			content[(len(content)+offset)%len(content)] ^= 1
			return content
		}
	}
	for name, damage := range map[string]func([]byte) []byte{
		"table's header":   flip(8),
		"table's entry":    flip(30),
		"payload":          flip(-200),
		"directory entry":  flip(-70),
		"trailer":          flip(-30),
		"trailer's format": flip(-16),
		"cut short":        func(content []byte) []byte { return content[:len(content)/2] },
	} {
		t.Run(name, func(t *testing.T) {
			worker := startWorker(t, server.Config{MemoryBytes: smallMemory})
			application := startClient(t, client.Config{DisableCompression: true}, worker.address())
			plain, keyed := newJob(t, application.shuffle(0), 1), newKeyedJob(t, application.shuffle(1))
			plain.runMaps(1, 1, 100, 100)
			keyed.runMaps(1, 1, 100, keyOfUpTo(100))
			require.NoError(t, keyed.read(keyed.winners, nil))
			require.Zero(t, keyed.rawBytes)
			worker.drain()
			require.Len(t, worker.spillFiles(), 2)
			for _, path := range worker.spillFiles() {
				content, err := os.ReadFile(path)
				require.NoError(t, err)
				require.NoError(t, os.WriteFile(path, damage(content), 0o600))
			}
			worker.start()

			require.ErrorIs(t, plain.read(plain.winners, nil), client.ErrLost)
			require.ErrorIs(t, keyed.read(keyed.winners, nil), client.ErrLost)
			rerun := client.Attempt{ID: 1}
			require.NoError(t, plain.read(plain.mustAttempt(rerun, 1, 100, 100), nil))
			require.NoError(t, keyed.read(keyed.attempt(rerun, 1, 100, keyOfUpTo(100)), nil))
			require.NoError(t, application.Close())
			worker.awaitEmpty()
		})
	}
}

func (c testClient) seed(shuffle uint64) protocol.Checksum {
	return protocol.Scope{Application: c.Token().Application(), Shuffle: shuffle}.Seed()
}

// A buffer that is reused too early changes a record after it was counted, and before its batch's checksum.
func TestARecordThatChangesBeforeItsChecksumIsLostDataNeverWrongData(t *testing.T) {
	for name, sortRunBytes := range map[string]int{"at a worker that sorts": 0, "at one that does not": sortingOff} {
		t.Run(name, func(t *testing.T) {
			worker := startWorker(t, server.Config{SortRunBytes: sortRunBytes})
			proxy := startProxy(t, worker.address())
			application := startClient(t, client.Config{DisableCompression: true}, proxy.address)
			job := newKeyedJob(t, application.shuffle(0))
			proxy.once(protocol.KindPush, false, func(frame []byte) int {
				header, _ := protocol.ParseHeader((*[protocol.HeaderBytes]byte)(frame))
				head, payload := frame[:len(frame)-header.DataBytes], frame[len(frame)-header.DataBytes:]
				batch := protocol.Push(head[protocol.HeaderBytes:]).Batch(0)
				payload[len(payload)-1] ^= 1
				(&protocol.Codec{Seed: application.seed(0)}).Seal(&batch, payload, len(payload))
				protocol.FinishFrame(protocol.AppendPushEntry(head[:len(head)-protocol.PushEntryBytes], &batch), header)
				return len(frame)
			})
			job.runMaps(1, 1, 100, keyOfUpTo(10))
			err := job.read(job.winners, func() { t.Error("a record was returned, and a join might have stopped there") })
			require.ErrorIs(t, err, client.ErrLost)
			require.ErrorContains(t, err, "do not match its digest")
		})
	}
}

func TestASortedRunThatLacksItsLastChunkIsLostDataNeverAShortRead(t *testing.T) {
	worker := startWorker(t, server.Config{})
	proxy := startProxy(t, worker.address())
	application := startClient(t, client.Config{}, proxy.address)
	job := newKeyedJob(t, application.shuffle(0))
	job.runMaps(1, 1, 10_000, keyOfUpTo(10))
	proxy.set(func(kind protocol.Kind, isReply bool, frame []byte) int {
		if kind == protocol.KindList && isReply {
			header, _ := protocol.ParseHeader((*[protocol.HeaderBytes]byte)(frame))
			emptyLastChunk(protocol.Table(frame[len(frame)-header.DataBytes:]), application.seed(0))
		}
		return len(frame)
	})
	err := job.read(job.winners, nil)
	require.ErrorIs(t, err, client.ErrLost)
	require.ErrorContains(t, err, "do not match its digest")
}

// emptyLastChunk leaves all checksums right, as a worker's own mistake would.
func emptyLastChunk(table protocol.Table, seed protocol.Checksum) {
	batches, chunks := make([]protocol.Batch, table.Len()), make([]protocol.Chunk, table.Chunks())
	for index := range batches {
		batches[index] = table.Batch(index)
	}
	for index := range len(chunks) - 1 {
		chunks[index] = table.Chunk(index)
	}
	protocol.AppendTable(table[:0], seed, table.Run(), batches, chunks)
}

func TestAChunkThatIsDamagedOnItsWayIsFetchedAgain(t *testing.T) {
	proxy := startProxy(t, startWorker(t, server.Config{}).address())
	job := newKeyedJob(t, startClient(t, client.Config{}, proxy.address).shuffle(0))
	job.runMaps(1, 1, 100, keyOfUpTo(10))
	struck := proxy.once(protocol.KindFetch, true, func(frame []byte) int {
		frame[len(frame)-1] ^= 1
		return len(frame)
	})
	require.NoError(t, job.read(job.winners, nil))
	require.True(t, struck())
	require.Zero(t, job.rawBytes)
}
