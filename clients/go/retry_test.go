package client_test

import (
	"bytes"
	"math"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server"
)

// once applies a fault to the first frame of a kind and direction. The result says whether it has.
func (p *proxy) once(kind protocol.Kind, isReply bool, fault func(frame []byte) int) (struck func() bool) {
	done := false
	p.set(func(passing protocol.Kind, passingReply bool, frame []byte) int {
		if done || passing != kind || passingReply != isReply {
			return len(frame)
		}
		done = true
		return fault(frame)
	})
	return func() bool {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		return done
	}
}

func cutWhole([]byte) int { return 0 }

func (j *job) mustAttempt(attempt client.Attempt, partitions, records, maxRecordBytes int) []client.Stream {
	streams, err := j.attempt(attempt, partitions, records, maxRecordBytes)
	require.NoError(j.t, err)
	return streams
}

// write adds a record to an attempt that is under way.
func (j *job) write(writer *client.Writer, stream client.Stream, record []byte) {
	j.written[stream] = append(j.written[stream], record...)
	j.records[stream]++
	require.NoError(j.t, writer.Write(stream.Partition, record))
}

func closeWriter(t *testing.T, writer *client.Writer) []client.Stream {
	streams, err := writer.Close()
	require.NoError(t, err)
	return streams
}

func TestALastBatchThatIsStoredTwiceIsReadOnce(t *testing.T) {
	for _, sortRunBytes := range []int{0, sortingOff} {
		worker := startWorker(t, server.Config{SortRunBytes: sortRunBytes})
		proxy := startProxy(t, worker.address())
		application := startClient(t, client.Config{DisableCompression: true}, proxy.address)
		plain, keyed := newJob(t, application.shuffle(0), 1), newKeyedJob(t, application.shuffle(1))

		proxy.once(protocol.KindPush, true, cutWhole)
		plain.runMaps(1, 1, 10, 100)
		require.Equal(t, 2*len(plain.written[plain.winners[0]]), worker.metric("pushed_bytes_total"))
		require.NoError(t, plain.read(plain.winners, nil))

		struck := proxy.once(protocol.KindPush, true, cutWhole)
		keyed.runMaps(1, 1, 10, keyOfUpTo(10))
		require.True(t, struck())
		require.NoError(t, keyed.read(keyed.winners, nil))
	}
}

func TestWhicheverAttemptTheEngineNamesIsReadAndNoOther(t *testing.T) {
	application := startClient(t, client.Config{}, startWorker(t, server.Config{}).address())
	plain, keyed := newJob(t, application.shuffle(0), 1), newKeyedJob(t, application.shuffle(1))
	var plainOutputs, keyedOutputs [][]client.Stream
	for id := range uint64(3) {
		plainOutputs = append(plainOutputs, plain.mustAttempt(client.Attempt{ID: id}, 2, 100, 100))
		keyedOutputs = append(keyedOutputs, keyed.attempt(client.Attempt{ID: id}, 2, 100, keyOfUpTo(10)))
	}
	for _, winner := range []int{1, 0, 2, 1} {
		require.NoError(t, plain.read(plainOutputs[winner], nil))
		require.NoError(t, keyed.read(keyedOutputs[winner], nil))
		require.Zero(t, keyed.rawBytes)
	}
}

func TestAZombieThatPushesAfterTheWinnerIsReadChangesNothingAndMayStillWin(t *testing.T) {
	job := newJob(t, startClient(t, client.Config{}, startWorker(t, server.Config{}).address()).shuffle(0), 1)
	// They would be one attempt if any part kept only 32 bits.
	late, winner := client.Stream{Attempt: client.Attempt{ID: 7}}, client.Attempt{ID: 1<<32 + 7}
	zombie := job.shuffle.NewWriter(t.Context(), late.Attempt)
	push := func() {
		job.write(zombie, late, noise()[:1000])
		require.NoError(t, zombie.Flush())
	}
	push()
	job.winners = job.mustAttempt(winner, 1, 100, 2000)
	require.NoError(t, job.read(job.winners, push))
	push()
	streams := closeWriter(t, zombie)
	require.NoError(t, job.read(job.winners, nil))
	require.NoError(t, job.read(streams, nil))
}

func TestTheHighestNumbersSurviveMemoryAndAFile(t *testing.T) {
	worker := startWorker(t, server.Config{})
	job := newJob(t, startClient(t, client.Config{}, worker.address()).shuffle(math.MaxUint64), 1)
	attempt := client.Attempt{ID: math.MaxUint64, Map: math.MaxUint32 - 1}
	writer := job.shuffle.NewWriter(t.Context(), attempt)
	for _, partition := range []uint32{0, 1 << 16, protocol.MaxPartitions - 1} {
		job.write(writer, client.Stream{Attempt: attempt, Partition: partition}, noise()[partition%7:][:100])
	}
	streams := closeWriter(t, writer)
	require.NoError(t, job.read(streams, nil))
	worker.drain()
	worker.start()
	require.NoError(t, job.read(streams, nil))
	require.NoError(t, job.read(streams[2:], nil))
}

func TestAStreamThatLacksItsEndOrEverythingIsLostNotShort(t *testing.T) {
	worker := startWorker(t, server.Config{})
	job := newJob(t, startClient(t, client.Config{}, worker.address()).shuffle(0), 1)
	stream, writer := client.Stream{}, job.shuffle.NewWriter(t.Context(), client.Attempt{})
	job.write(writer, stream, []byte("in a file"))
	require.NoError(t, writer.Flush())
	worker.drain()
	worker.start()
	job.write(writer, stream, []byte("in memory"))
	streams := closeWriter(t, writer)
	require.NoError(t, job.read(streams, nil))
	require.ErrorIs(t, job.read([]client.Stream{stream, {Partition: 1}}, nil), client.ErrLost)
	worker.stop()
	worker.start()
	require.ErrorIs(t, job.read(streams, nil), client.ErrLost)
}

func TestEveryRequestCompletesWhereverItsConnectionIsCutAndNothingLeaks(t *testing.T) {
	worker := startWorker(t, server.Config{})
	proxy := startProxy(t, worker.address())
	application := startClient(t, client.Config{}, proxy.address)
	job := newJob(t, application.shuffle(0), 1)
	var id uint32
	for _, kind := range []protocol.Kind{protocol.KindPush, protocol.KindList, protocol.KindFetch} {
		for _, isReply := range []bool{false, true} {
			for passed, length := 0, 1; passed < length; passed++ {
				struck := proxy.once(kind, isReply, func(frame []byte) int {
					length = len(frame)
					return min(passed, length-1)
				})
				id++
				stream := client.Stream{Attempt: client.Attempt{ID: uint64(id), Map: id}}
				writer := job.shuffle.NewWriter(t.Context(), stream.Attempt)
				job.write(writer, stream, noise()[id:][:10])
				require.NoError(t, job.read(closeWriter(t, writer), nil))
				require.True(t, struck())
			}
		}
	}
	proxy.set(nil)
	require.NoError(t, application.Close())
	worker.awaitEmpty()
	workertest.Await(t, "no connection is left", func() bool { return worker.metric("connections") == 0 })
}

func TestRecordsThatAreBufferedWhenAWriterRunsOutOfMemoryOrClosesAreAllSent(t *testing.T) {
	const partitions = 2000
	worker := startWorker(t, server.Config{})
	job := newJob(t, startClient(t, client.Config{DisableCompression: true}, worker.address()).shuffle(0), 1)
	writer := job.shuffle.NewWriter(t.Context(), client.Attempt{})
	for _, length := range []int{36 << 10, 1} {
		for partition := range uint32(partitions) {
			job.write(writer, client.Stream{Partition: partition}, noise()[partition:][:length])
		}
	}
	require.Positive(t, worker.metric("pushed_bytes_total"), "no batch is full, so only the limit on memory sends any")
	require.NoError(t, job.read(closeWriter(t, writer), nil))
}

func TestManyWritersThatFailOverAtOnceToAWorkerWithLittleMemoryLoseNothing(t *testing.T) {
	workers, addresses := startWorkers(t, 2, server.Config{MemoryBytes: smallMemory})
	shuffle := startClient(t, client.Config{DisableCompression: true}, addresses...).shuffle(0)
	jobs := make([]*job, 24)
	var started, running sync.WaitGroup
	started.Add(len(jobs))
	drained := make(chan struct{})
	for index := range jobs {
		job := newJob(t, shuffle, uint64(index))
		jobs[index] = job
		running.Go(func() {
			for round := range 2 {
				id := 2*index + round
				streams, err := job.attempt(client.Attempt{ID: uint64(id), Map: uint32(id)}, 4, 20+180*round, 20_000)
				assert.NoError(t, err)
				if job.winners = append(job.winners, streams...); round == 0 {
					started.Done()
					<-drained
				}
			}
		})
	}
	started.Wait()
	assert.NoError(t, workers[0].Drain(t.Context()))
	close(drained)
	running.Wait()
	require.Positive(t, workers[1].metric("spilled_bytes_total"))
	for _, job := range jobs {
		require.NoError(t, job.read(job.winners, nil))
	}
}

func TestAPushWithOneDamagedBatchIsStoredOnlyWhenItIsSentAgain(t *testing.T) {
	worker := startWorker(t, server.Config{})
	proxy := startProxy(t, worker.address())
	job := newJob(t, startClient(t, client.Config{DisableCompression: true}, proxy.address).shuffle(0), 1)
	struck := proxy.once(protocol.KindPush, false, func(frame []byte) int {
		frame[len(frame)-5000] ^= 1
		return len(frame)
	})
	job.runMaps(1, 10, 100, 200)
	require.True(t, struck())
	require.NoError(t, job.read(job.winners, nil))
	require.Equal(t, worker.metric("fetched_bytes_total"), worker.metric("pushed_bytes_total"))
}

func TestAnUnknownStatusIsNoAcknowledgement(t *testing.T) {
	workers, addresses := startWorkers(t, 2, server.Config{})
	proxy := startProxy(t, addresses[0])
	job := newJob(t, startClient(t, client.Config{}, proxy.address, addresses[1]).shuffle(0), 1)
	proxy.once(protocol.KindPush, true, func(frame []byte) int {
		header, _ := protocol.ParseHeader((*[protocol.HeaderBytes]byte)(frame))
		header.Status = 200
		protocol.FinishFrame(frame, header)
		return len(frame)
	})
	job.runMaps(1, 1, 10, 100)
	workers[0].stop()
	workers[0].start()
	require.NoError(t, job.read(job.winners, nil))
}

func TestAPartOfASkewedPartitionIsTheSameFromSortedRunsAndFromRawOnes(t *testing.T) {
	sorting, raw := startWorker(t, server.Config{}), startWorker(t, server.Config{SortRunBytes: sortingOff})
	job := newKeyedJob(t, startClient(t, client.Config{Replicas: 2}, sorting.address(), raw.address()).shuffle(0))
	job.runMaps(6, 1, 2000, keyOfUpTo(3))
	for _, stopped := range []bool{false, true} {
		for _, part := range [][]client.Stream{job.winners[:1], job.winners[1:4], job.winners[4:]} {
			require.NoError(t, job.read(part, nil))
			require.Equal(t, stopped, job.sortedBytes == 0)
		}
		sorting.stop()
	}
}

func TestASortedCopyCannotStandInForRawBatchesInTheMiddleOfARead(t *testing.T) {
	raw, sorting := startWorker(t, server.Config{SortRunBytes: sortingOff}), startWorker(t, server.Config{})
	proxy := startProxy(t, raw.address())
	job := newKeyedJob(t, startClient(t, client.Config{Replicas: 2}, proxy.address, sorting.address()).shuffle(0))
	job.runMaps(2, 1, 1000, keyOfUpTo(100))
	proxy.set(func(kind protocol.Kind, isReply bool, frame []byte) int {
		if kind == protocol.KindFetch && isReply {
			frame[len(frame)-1] ^= 1
		}
		return len(frame)
	})
	err := job.read(job.winners, nil)
	require.ErrorContains(t, err, "must start again")
	require.NotErrorIs(t, err, client.ErrLost)
	require.Zero(t, sorting.metric("fetched_bytes_total"))

	require.NoError(t, job.read(job.winners, nil), "one more try is enough, however many batches are damaged")
	require.Zero(t, job.rawBytes)
}

func TestApplicationsWithOneNameAndTheSameNumbersKeepApart(t *testing.T) {
	worker := startWorker(t, server.Config{})
	var jobs []*job
	for seed := range uint64(2) {
		jobs = append(jobs, newJob(t, startClient(t, client.Config{Name: "job"}, worker.address()).shuffle(0), seed))
		jobs[seed].runMaps(2, 2, 100, 100)
	}
	require.False(t, bytes.Equal(jobs[0].written[client.Stream{}], jobs[1].written[client.Stream{}]))
	for _, job := range jobs {
		require.NoError(t, job.read(job.winners, nil))
		require.NoError(t, job.shuffle.Drop(t.Context()))
	}
}

func TestAPushAfterADropIsRefusedAndLeavesNothing(t *testing.T) {
	worker := startWorker(t, server.Config{})
	job := newJob(t, startClient(t, client.Config{}, worker.address()).shuffle(0), 1)
	writer := job.shuffle.NewWriter(t.Context(), client.Attempt{})
	job.write(writer, client.Stream{}, []byte("early"))
	require.NoError(t, writer.Flush())
	require.NoError(t, job.shuffle.Drop(t.Context()))
	job.write(writer, client.Stream{}, []byte("late"))
	_, err := writer.Close()
	require.ErrorContains(t, err, "has dropped shuffle 0")
	worker.awaitEmpty()
}
