package client_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server"
)

const sortingOff = -1

type keyMaker func(*rand.Rand) []byte

type keyedRecord struct{ key, value []byte }

func compareRecords(a, b keyedRecord) int {
	return cmp.Or(bytes.Compare(a.key, b.key), bytes.Compare(a.value, b.value))
}

// keyedJob writes keyed records, and is the oracle for reading them.
type keyedJob struct {
	t       *testing.T
	shuffle *client.Shuffle
	written map[client.Stream][]keyedRecord
	winners []client.Stream

	sortedBytes, rawBytes int
}

func newKeyedJob(t *testing.T, shuffle *client.Shuffle) *keyedJob {
	return &keyedJob{t: t, shuffle: shuffle, written: make(map[client.Stream][]keyedRecord)}
}

// attempt gives each record a value of its own, so that a wrong or doubled one shows.
func (j *keyedJob) attempt(attempt client.Attempt, partitions, records int, key keyMaker) []client.Stream {
	random := rand.New(rand.NewPCG(attempt.ID, 2))
	writer := j.shuffle.NewWriter(j.t.Context(), attempt)
	for number := range records {
		stream := client.Stream{Attempt: attempt, Partition: random.Uint32N(uint32(partitions))}
		record := keyedRecord{key(random), fmt.Appendf(nil, "%d of %d", number, attempt.ID)}
		j.written[stream] = append(j.written[stream], record)
		require.NoError(j.t, writer.WriteKeyed(stream.Partition, record.key, record.value))
	}
	streams, err := writer.Close()
	require.NoError(j.t, err)
	return streams
}

func (j *keyedJob) runMaps(maps, partitions, records int, key keyMaker) {
	for index := range uint32(maps) {
		j.winners = append(j.winners, j.attempt(client.Attempt{ID: uint64(index), Map: index}, partitions, records, key)...)
	}
}

func (j *keyedJob) read(expected []client.Stream, midway func()) error {
	reader, err := j.shuffle.NewSortedReader(j.t.Context(), expected)
	if err != nil {
		return err
	}
	defer reader.Close()
	j.sortedBytes, j.rawBytes = reader.Bytes()
	var read, wanted []keyedRecord
	for ; ; midway = nil {
		key, value, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if len(read) > 0 && bytes.Compare(read[len(read)-1].key, key) > 0 {
			j.t.Fatalf("record %d is out of order", len(read))
		}
		if read = append(read, keyedRecord{bytes.Clone(key), bytes.Clone(value)}); midway != nil {
			midway()
		}
	}
	for _, stream := range expected {
		wanted = append(wanted, j.written[stream]...)
	}
	slices.SortFunc(read, compareRecords)
	slices.SortFunc(wanted, compareRecords)
	require.Zero(j.t, slices.CompareFunc(read, wanted, compareRecords), "%d read, %d wanted", len(read), len(wanted))
	return nil
}

// keyOfUpTo makes keys of which many are equal, or prefixes of others.
func keyOfUpTo(length int) keyMaker {
	return func(random *rand.Rand) []byte {
		return noise()[random.IntN(2)*(8<<20)+random.IntN(5000):][:random.IntN(length+1)]
	}
}

func TestTheOrderIsExactWhateverShareTheWorkersSorted(t *testing.T) {
	for name, example := range map[string]struct {
		workers         []server.Config
		lowest, highest int
	}{
		"none":       {[]server.Config{{SortRunBytes: sortingOff}}, 0, 0},
		"half":       {[]server.Config{{SortRunBytes: sortingOff}, {}}, 45, 55},
		"all":        {[]server.Config{{}}, 100, 100},
		"small runs": {[]server.Config{{SortRunBytes: 64 << 10}}, 100, 100},
		"spilled":    {[]server.Config{{MemoryBytes: smallMemory}}, 1, 100},
	} {
		t.Run(name, func(t *testing.T) {
			var addresses []string
			for _, config := range example.workers {
				addresses = append(addresses, startWorker(t, config).address())
			}
			temporary := t.TempDir()
			job := newKeyedJob(t, startClient(t, client.Config{TemporaryDirectory: temporary}, addresses...).shuffle(0))
			job.attempt(client.Attempt{ID: 100, Map: 3}, 4, 20_000, keyOfUpTo(400))
			job.runMaps(10, 4, 20_000, keyOfUpTo(400))
			job.attempt(client.Attempt{ID: 101, Map: 9}, 4, 20_000, keyOfUpTo(400))

			require.NoError(t, job.read(job.winners, nil))
			percent := 100 * job.sortedBytes / (job.sortedBytes + job.rawBytes)
			require.True(t, example.lowest <= percent && percent <= example.highest, "%d%% came sorted", percent)
			for first := range uint32(4) {
				require.NoError(t, job.read(keep(job.winners, func(stream client.Stream) bool {
					return stream.Partition == first && stream.Attempt.Map-2*first < 3
				}), nil))
			}
			require.NoError(t, job.read(nil, nil))
			left, err := os.ReadDir(temporary)
			require.NoError(t, err)
			require.Empty(t, left)
		})
	}
}

func TestAwkwardKeys(t *testing.T) {
	worker := startWorker(t, server.Config{})
	application := startClient(t, client.Config{}, worker.address())
	for index, example := range []struct {
		records int
		key     keyMaker
	}{
		{500_000, func(*rand.Rand) []byte { return []byte("equal") }},
		{1000, keyOfUpTo(0)},
		{30, keyOfUpTo(1 << 20)},
		{10, keyOfUpTo(6 << 20)},
	} {
		job := newKeyedJob(t, application.shuffle(uint64(index)))
		job.runMaps(2, 1, example.records, example.key)
		require.NoError(t, job.read(job.winners, nil))
	}
	require.Zero(t, worker.metric("failed_sorts_total"))
}

func TestDuplicatesCutsAndFlippedBitsChangeNoSortedRead(t *testing.T) {
	worker := startWorker(t, server.Config{SortRunBytes: 2 << 20})
	proxy := startProxy(t, worker.address())
	job := newKeyedJob(t, startClient(t, client.Config{DisableCompression: true}, proxy.address).shuffle(0))
	proxy.misbehave(25)
	job.runMaps(20, 2, 10_000, keyOfUpTo(400))
	require.NoError(t, job.read(job.winners, nil))
	require.Zero(t, job.rawBytes)
	require.Greater(t, worker.metric("sorted_bytes_total"), job.sortedBytes, "some batches were stored twice")
}

func TestASortedRunThatIsLostOrDamagedMidwayIsReportedAsLoss(t *testing.T) {
	t.Parallel()
	worker := startWorker(t, server.Config{})
	proxy := startProxy(t, worker.address())
	application := startClient(t, client.Config{}, proxy.address)
	job := newKeyedJob(t, application.shuffle(0))
	job.runMaps(4, 1, 20_000, keyOfUpTo(400))
	proxy.set(func(kind protocol.Kind, isReply bool, frame []byte) int {
		if kind == protocol.KindFetch && isReply {
			frame[len(frame)-1] ^= 1
			frame[protocol.HeaderBytes] ^= 1
		}
		return len(frame)
	})
	require.ErrorIs(t, job.read(job.winners, nil), client.ErrLost)
	proxy.set(nil)
	job.shuffle = join(t, client.Config{Workers: worker.Addresses()}, application.Token()).shuffle(0)
	require.ErrorIs(t, job.read(job.winners, func() { worker.stop(); worker.start() }), client.ErrLost)
}

func TestReadingAShuffleWithTheWrongReaderIsAClearError(t *testing.T) {
	application := startClient(t, client.Config{}, startWorker(t, server.Config{}).address())
	keyed := newKeyedJob(t, application.shuffle(0))
	keyed.runMaps(1, 1, 10, keyOfUpTo(10))
	_, err := keyed.shuffle.NewReader(t.Context(), keyed.winners)
	require.ErrorContains(t, err, "read it with a SortedReader")

	writer := application.shuffle(1).NewWriter(t.Context(), client.Attempt{ID: 7})
	require.NoError(t, writer.Write(0, []byte("\x01\x01kv")))
	streams, err := writer.Close()
	require.NoError(t, err)
	_, err = application.shuffle(1).NewSortedReader(t.Context(), streams)
	require.ErrorContains(t, err, "batch 0 of attempt 7 (map 0) in partition 0: ")
	require.ErrorContains(t, err, "read it with a Reader")
}

// With SHUTTLE_FULL_SIZE set this shuffles 2 GB, and otherwise 400 MB.
func TestTheReadersOfASkewedPartitionFetchLittleMoreThanTheirOwnPart(t *testing.T) {
	const maps, ranges, partitions, recordBytes = 200, 20, 8, 100
	totalBytes, memoryBytes := 400_000_000, 256<<20
	if os.Getenv("SHUTTLE_FULL_SIZE") != "" {
		totalBytes, memoryBytes = 2_000_000_000, 1<<30
	}
	for name, memoryBytes := range map[string]int{"from memory": 8 << 30, "from spill files": memoryBytes} {
		t.Run(name, func(t *testing.T) {
			worker := startWorker(t, server.Config{MemoryBytes: memoryBytes})
			shuffle := startClient(t, client.Config{DisableCompression: true}, worker.address()).shuffle(0)
			var writers []*client.Writer
			for index := range uint32(maps) {
				writers = append(writers, shuffle.NewWriter(t.Context(), client.Attempt{ID: uint64(index), Map: index}))
			}
			random, key, hotRecords := rand.NewPCG(1, 1), make([]byte, 8), 0
			for number := range totalBytes / recordBytes {
				id := random.Uint64()
				if id%10 != 0 {
					id = 1 << 63
				}
				binary.BigEndian.PutUint64(key, id)
				partition := uint32(id>>32) % partitions
				if partition == 0 {
					hotRecords++
				}
				if err := writers[number%maps].WriteKeyed(partition, key, noise()[:recordBytes-10]); err != nil {
					t.Fatal(err)
				}
			}
			var hot []client.Stream
			for _, writer := range writers {
				streams, err := writer.Close()
				require.NoError(t, err)
				hot = append(hot, streams[0])
			}

			records, sortedBytes := 0, 0
			for expected := range slices.Chunk(hot, maps/ranges) {
				reader, err := shuffle.NewSortedReader(t.Context(), expected)
				require.NoError(t, err)
				for _, _, err = reader.Next(); err == nil; _, _, err = reader.Next() {
					records++
				}
				require.ErrorIs(t, err, io.EOF)
				sorted, _ := reader.Bytes()
				sortedBytes += sorted
				reader.Close()
			}
			require.Equal(t, hotRecords, records)
			require.Equal(t, name == "from spill files", worker.metric("spilled_bytes_total") > totalBytes/4)
			require.Positive(t, sortedBytes)
			runBytes := hotRecords*recordBytes + 2*sortedBytes/recordBytes
			ratio := float64(worker.metric("fetched_bytes_total")) / float64(runBytes)
			t.Logf("fetched %.2f times the bytes of the runs; %d%% came sorted", ratio, sortedBytes/hotRecords)
			require.LessOrEqual(t, ratio, 1.5)
		})
	}
}
