package client_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server"
)

func TestReadersGetExactlyTheWinnersStreamsWhateverTheOptions(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			var workers []*testWorker
			var addresses []string
			for range 1 + seed%3 {
				worker := startWorker(t, server.Config{MemoryBytes: smallMemory << (3 * (seed / 3 % 2))})
				workers = append(workers, worker)
				addresses = append(addresses, worker.address())
			}
			application := startClient(t, client.Config{DisableCompression: seed%4 == 0}, addresses...)
			job := newJob(t, application.shuffle(seed), seed)
			partitions, recordBytes := 1<<random.IntN(10), 1<<(2*seed)
			records := min(20_000, (12<<20)/recordBytes)
			job.runMaps(8, partitions, records, recordBytes)
			for loser := range uint32(3) {
				_, err := job.attempt(client.Attempt{ID: 100 + uint64(loser), Map: loser}, partitions, records, recordBytes)
				require.NoError(t, err)
			}

			require.NoError(t, job.read(job.winners, nil))
			for range 10 {
				first, firstMap := random.Uint32N(uint32(partitions)), random.Uint32N(8)
				require.NoError(t, job.read(keep(job.winners, func(stream client.Stream) bool {
					return stream.Partition-first < 3 && stream.Attempt.Map-firstMap < 3
				}), nil))
			}
			require.NoError(t, job.shuffle.Drop(t.Context()))
			for _, worker := range workers {
				worker.awaitEmpty()
			}
			require.ErrorContains(t, job.read(job.winners, nil), "has dropped shuffle")
		})
	}
}

func TestUnixSocketsAndJoinedClients(t *testing.T) {
	worker := startWorker(t, server.Config{Listen: []string{"unix:" + filepath.Join(t.TempDir(), "s"), "127.0.0.1:0"}})
	owner := startClient(t, client.Config{}, worker.Addresses()[0])
	job := newJob(t, owner.shuffle(1), 1)
	job.runMaps(2, 4, 1000, 5000)

	for token, wanted := range map[protocol.Token]error{owner.Token(): nil, protocol.NewToken(): client.ErrLost} {
		joined := join(t, client.Config{Workers: worker.Addresses()[1:]}, token)
		job.shuffle = joined.shuffle(1)
		require.ErrorIs(t, job.read(job.winners, nil), wanted)
		require.ErrorContains(t, job.shuffle.Drop(t.Context()), "only the client that started")
	}
	require.NoError(t, owner.Close())
	worker.awaitEmpty()
}

func TestEmptyShufflesAndManyPartitions(t *testing.T) {
	worker := startWorker(t, server.Config{MemoryBytes: smallMemory})
	job := newJob(t, startClient(t, client.Config{}, worker.address()).shuffle(0), 1)
	job.runMaps(2, 5, 0, 0)
	require.Empty(t, job.winners)
	require.NoError(t, job.read(nil, nil))
	job.runMaps(3, 20_000, 200_000, 1000)
	require.Greater(t, len(job.winners), 59_000)
	require.NoError(t, job.read(job.winners, nil))
}

func TestARunThatIsReadAgainComesFromTheCache(t *testing.T) {
	worker := startWorker(t, server.Config{MemoryBytes: 64 << 20})
	job := newJob(t, startClient(t, client.Config{DisableCompression: true}, worker.address()).shuffle(0), 1)
	job.runMaps(20, 4, 1000, 20_000)
	spilled := job.winners[:1]
	require.NoError(t, job.read(spilled, nil))
	pages := len(job.written[spilled[0]]) / (64 << 10)
	require.GreaterOrEqual(t, worker.metric("cache_misses_total"), pages)
	// ristretto admits pages in the background.
	workertest.Await(t, "a read has only hits", func() bool {
		hits, misses := worker.metric("cache_hits_total"), worker.metric("cache_misses_total")
		require.NoError(t, job.read(spilled, nil))
		return worker.metric("cache_misses_total") == misses && worker.metric("cache_hits_total") >= hits+pages
	})
}

func TestCutConnectionsAndFlippedBitsChangeNothing(t *testing.T) {
	worker := startWorker(t, server.Config{MemoryBytes: smallMemory})
	proxy := startProxy(t, worker.address())
	job := newJob(t, startClient(t, client.Config{}, proxy.address).shuffle(0), 1)
	proxy.misbehave(15)
	job.runMaps(10, 10, 1000, 20_000)
	for partition := range uint32(10) {
		require.NoError(t, job.read(keep(job.winners, func(s client.Stream) bool { return s.Partition == partition }), nil))
	}
	require.Positive(t, worker.metric("failed_connections_total"))
}

func TestBatchesWhoseAcknowledgementsAreLostAreReadOnceFromEitherWorker(t *testing.T) {
	t.Parallel()
	home, next := startWorker(t, server.Config{}), startWorker(t, server.Config{})
	proxy := startProxy(t, home.address())
	job := newJob(t, startClient(t, client.Config{Timeout: 2 * impatient}, proxy.address, next.address()).shuffle(0), 1)
	proxy.set(func(kind protocol.Kind, isReply bool, frame []byte) int {
		if kind == protocol.KindPush && isReply {
			return swallow
		}
		return len(frame)
	})
	job.runMaps(2, 1, 100, 20_000)
	require.Positive(t, home.metric("pushed_bytes_total"))
	require.NoError(t, job.read(job.winners, nil))
	home.stop()
	require.NoError(t, job.read(job.winners, nil))
}

func TestAReaderMovesToAnotherCopyInTheMiddleOfARead(t *testing.T) {
	first, second := startWorker(t, server.Config{}), startWorker(t, server.Config{})
	owner := startClient(t, client.Config{}, first.address(), second.address())
	var job *job
	for _, worker := range []*testWorker{first, second} {
		joined := join(t, client.Config{Workers: worker.Addresses()}, owner.Token())
		job = newJob(t, joined.shuffle(0), 1)
		job.runMaps(4, 1, 1000, 20_000)
	}
	job.shuffle = owner.shuffle(0)
	require.NoError(t, job.read(job.winners, first.stop))
	require.Positive(t, second.metric("fetched_bytes_total"))
}

func TestWritersAndReadersPassADeadWorker(t *testing.T) {
	dead, alive := startWorker(t, server.Config{}), startWorker(t, server.Config{})
	dead.stop()
	job := newJob(t, startClient(t, client.Config{}, dead.address(), alive.address()).shuffle(0), 1)
	job.runMaps(3, 4, 1000, 5000)
	require.NoError(t, job.read(job.winners, nil))
}

func TestARestartIsReportedAsLossBeforeAnyRecordAndARerunMendsIt(t *testing.T) {
	t.Parallel()
	worker := startWorker(t, server.Config{MemoryBytes: smallMemory})
	job := newJob(t, startClient(t, client.Config{Timeout: impatient}, worker.address()).shuffle(0), 1)
	job.runMaps(10, 1, 1000, 20_000)
	worker.stop()
	err := job.read(job.winners, func() { t.Fatal("a record was returned") })
	require.ErrorIs(t, err, client.ErrLost)
	require.ErrorContains(t, err, worker.address())
	worker.start()
	require.ErrorIs(t, job.read(job.winners, func() { t.Fatal("a record was returned") }), client.ErrLost)
	require.NoError(t, job.read(job.winners[:1], nil), "the first map was spilled")
	rerun, err := job.attempt(client.Attempt{ID: 99, Map: 9}, 1, 1000, 20_000)
	require.NoError(t, err)
	require.NoError(t, job.read(rerun, nil))
}

func flipMiddleBits(t *testing.T, paths []string) {
	require.NotEmpty(t, paths)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		content[len(content)/2] ^= 4
		require.NoError(t, os.WriteFile(path, content, 0o600))
	}
}

func TestAFlippedBitInASpillFileIsLostDataNeverWrongData(t *testing.T) {
	worker := startWorker(t, server.Config{MemoryBytes: smallMemory})
	job := newJob(t, startClient(t, client.Config{}, worker.address()).shuffle(0), 1)
	job.runMaps(10, 1, 1000, 20_000)
	flipMiddleBits(t, worker.spillFiles())
	err := job.read(job.winners, nil)
	require.ErrorIs(t, err, client.ErrLost)
	require.ErrorContains(t, err, "bad checksum")
}

func TestAWorkerThatCannotSpillFailsWritersClearlyAndKeepsWhatItAcknowledged(t *testing.T) {
	t.Parallel()
	worker := startWorker(t, server.Config{MemoryBytes: smallMemory})
	job := newJob(t, startClient(t, client.Config{Timeout: impatient}, worker.address()).shuffle(0), 1)
	job.runMaps(1, 2, 1000, 20_000)
	require.NoError(t, os.RemoveAll(worker.config.Spill[0]))
	_, err := job.attempt(client.Attempt{ID: 1, Map: 1}, 2, 10_000, 20_000)
	require.ErrorContains(t, err, "FULL: the worker is out of memory and cannot spill")
	require.ErrorContains(t, err, worker.config.Spill[0])
	require.NoError(t, job.read(job.winners, nil))
}

func TestCancellingIsPromptAndIsNotLoss(t *testing.T) {
	worker := startWorker(t, server.Config{})
	proxy := startProxy(t, worker.address())
	job := newJob(t, startClient(t, client.Config{}, proxy.address).shuffle(0), 1)
	job.runMaps(1, 1, 10, 10)
	for _, kind := range []protocol.Kind{protocol.KindPush, protocol.KindList, protocol.KindFetch} {
		ctx, cancel := context.WithCancel(t.Context())
		proxy.set(func(passing protocol.Kind, _ bool, frame []byte) int {
			if passing == kind {
				cancel()
				return swallow
			}
			return len(frame)
		})
		writer := job.shuffle.NewWriter(ctx, client.Attempt{ID: 1})
		require.NoError(t, writer.Write(0, nil))
		_, err := writer.Close()
		var reader *client.Reader
		if err == nil {
			reader, err = job.shuffle.NewReader(ctx, job.winners)
		}
		if err == nil {
			_, err = reader.Next()
			reader.Close()
		}
		require.ErrorIs(t, err, context.Canceled)
		require.NotErrorIs(t, err, client.ErrLost)
		cancel()
	}
}

func TestRenewalsKeepDataAndASilentApplicationLosesIt(t *testing.T) {
	t.Parallel()
	worker := startWorker(t, server.Config{Lease: 2 * time.Second})
	kept := newJob(t, startClient(t, client.Config{}, worker.address()).shuffle(0), 1)
	kept.runMaps(1, 1, 10, 10)
	silent := join(t, client.Config{Workers: worker.Addresses()}, protocol.NewToken())
	abandoned := newJob(t, silent.shuffle(0), 1)
	abandoned.runMaps(1, 1, 10, 10)
	workertest.Await(t, "a lease runs out", func() bool { return worker.metric("applications") < 2 })
	require.NoError(t, kept.read(kept.winners, nil))
	require.ErrorIs(t, abandoned.read(abandoned.winners, nil), client.ErrLost)
}

func TestMistakesAreNamed(t *testing.T) {
	worker := startWorker(t, server.Config{})
	shuffle, err := startClient(t, client.Config{}, " ", " "+worker.address()).NewShuffle(t.Context(), 0)
	require.NoError(t, err)
	writer := func() *client.Writer { return shuffle.NewWriter(t.Context(), client.Attempt{}) }
	require.ErrorContains(t, writer().Write(1<<24, nil), "limit of 16777216 partitions")
	require.ErrorContains(t, writer().WriteBatch(0, noise()[:1<<20+1], 1), "at most 1048576 bytes")
	mixed := writer()
	require.NoError(t, mixed.Write(0, nil))
	require.ErrorContains(t, mixed.WriteKeyed(0, nil, nil), "both plain and keyed")

	worker.stop()
	_, err = client.Start(t.Context(), client.Config{Workers: worker.Addresses()})
	require.ErrorContains(t, err, "0 Shuttle workers answer, and it takes 1\nworker "+worker.address())
	_, err = client.Start(t.Context(), client.Config{})
	require.ErrorContains(t, err, "no workers are given")
}
