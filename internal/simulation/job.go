package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	maxRecordsPerJob = 4000
	// maxRounds is far more than the faults of a run can spoil.
	maxRounds = 60
)

// job is an application with one shuffle. All jobs use the same shuffle and attempt numbers.
type job struct {
	world  *world
	name   string
	random *rand.Rand
	config client.Config
	shape

	driver    *process
	executors []*process
	attempts  uint64
	// winners has nil for each map that has to run.
	winners []*output
	// losers go on beside whatever comes next.
	losers sync.WaitGroup
}

// shape describes a job's data.
type shape struct {
	keyed, skewed, shrinks                        bool
	maps, partitions                              int
	recordsPerMap, keyBytes, valueBytes, maxFrame int
}

// readTask is a range of partitions and of maps. Both ends are excluded.
type readTask struct {
	firstPartition, endPartition, firstMap, endMap int
}

func (w *world) newJob(index int) *job {
	name := fmt.Sprint("job", index)
	random := w.newRandom(name)
	j := &job{world: w, name: name, random: random, shape: newShape(random, w.frameBytes)}
	j.config.Replicas = min(pick(random, 1, 1, 2, 2, 3), len(w.machines))
	j.config.DisableCompression = random.IntN(2) == 0
	j.winners = make([]*output, j.maps)
	w.note("job", "%s has %d replicas and %+v", name, j.config.Replicas, j.shape)
	return j
}

func newShape(random *rand.Rand, frameBytes int) shape {
	s := shape{
		keyed:      random.IntN(2) == 0,
		skewed:     random.IntN(4) == 0,
		shrinks:    random.IntN(3) == 0,
		maps:       between(random, 1, 9),
		partitions: between(random, 1, 24),
		keyBytes:   between(random, 1, 40),
		valueBytes: between(random, 200, 32<<10),
		maxFrame:   between(random, frameBytes/16, frameBytes),
	}
	totalBytes := between(random, 400<<10, 5<<20)
	if frameBytes > 3*protocol.MaxBatchBytes {
		// These workers have room for records that span batches.
		s.maps, s.valueBytes = min(s.maps, 2), 3*protocol.MaxBatchBytes/2
	}
	s.recordsPerMap = max(min(2*totalBytes/s.valueBytes, maxRecordsPerJob)/s.maps, 2)
	return s
}

func (j *job) run() {
	ctx, cancel := context.WithTimeout(context.Background(), jobLimit)
	defer cancel()
	j.start(ctx)
	defer j.end(ctx)
	reads := j.planReads()
	for round := 0; len(reads) > 0 && !j.world.t.Failed(); round++ {
		if round == maxRounds || ctx.Err() != nil {
			j.world.t.Errorf("%s does not end", j.name)
			return
		}
		if j.runMaps(ctx) {
			j.world.allowFaults()
			reads = j.runReads(ctx, reads)
		}
	}
}

func (j *job) start(ctx context.Context) {
	w := j.world
	j.driver = w.newProcess(j.name+"-driver", false)
	for err := errors.ErrUnsupported; err != nil; {
		time.Sleep(j.delay())
		j.driver.client, err = client.Start(ctx, j.driver.connect(j.config))
	}
	token := j.driver.client.Token()
	w.mutex.Lock()
	w.truth.tokens = append(w.truth.tokens, token)
	w.mutex.Unlock()
	placement := j.place(ctx)
	for index := range 1 + j.random.IntN(3) {
		executor := w.newProcess(fmt.Sprintf("%s-executor%d", j.name, index), j.random.IntN(3) > 0)
		var err error
		executor.client, err = client.Join(executor.connect(j.config), token)
		assert.NoError(w.t, err)
		executor.shuffle, err = executor.client.OpenShuffle(placement)
		assert.NoError(w.t, err)
		j.executors = append(j.executors, executor)
	}
}

// place replaces the client's random choice of workers by one that follows from the seed.
func (j *job) place(ctx context.Context) client.Placement {
	var err error
	j.driver.shuffle, err = j.driver.client.NewShuffle(ctx, 0)
	assert.NoError(j.world.t, err)
	placement, machines := j.driver.shuffle.Placement(), j.world.machines
	placement.Workers = nil
	for _, index := range j.random.Perm(len(machines))[:max(1+j.random.IntN(len(machines)), j.config.Replicas)] {
		placement.Workers = append(placement.Workers, machines[index].name)
	}
	return placement
}

func (j *job) end(ctx context.Context) {
	switch j.random.IntN(4) {
	case 0:
		j.world.note("vanished application", "%s", j.name)
		j.driver.vanish()
	case 1:
		// Losers may still be pushing. A worker that misses the drop hears of it later.
		_ = j.driver.shuffle.Drop(ctx)
	}
	assert.NoError(j.world.t, j.driver.client.Close())
	j.losers.Wait()
	for _, executor := range j.executors {
		assert.NoError(j.world.t, executor.client.Close())
	}
}

// delay keeps any two tasks from starting at the same instant.
func (j *job) delay() time.Duration {
	return time.Duration(between(j.random, int(time.Millisecond), int(2*time.Second)))
}

func (j *job) planReads() (reads []readTask) {
	for first := 0; first < j.partitions; {
		end := min(first+between(j.random, 1, 9), j.partitions)
		for firstMap := 0; firstMap < j.maps; {
			endMap := pick(j.random, j.maps, firstMap+1+j.random.IntN(j.maps-firstMap))
			reads = append(reads, readTask{first, end, firstMap, endMap})
			firstMap = endMap
		}
		first = end
	}
	return reads
}

// runMaps runs those with no winner, some of them twice, and reports whether all have one now.
func (j *job) runMaps(ctx context.Context) (complete bool) {
	var running sync.WaitGroup
	for index, winner := range j.winners {
		if winner != nil {
			continue
		}
		if j.random.IntN(4) == 0 {
			loser := j.newAttempt(index, true)
			j.losers.Go(func() { loser(ctx) })
		}
		attempt := j.newAttempt(index, false)
		running.Go(func() { j.winners[index] = attempt(ctx) })
	}
	running.Wait()
	for _, winner := range j.winners {
		if winner == nil {
			return false
		}
	}
	return true
}

// newAttempt's function returns nil if the attempt fails.
func (j *job) newAttempt(index int, loses bool) func(context.Context) *output {
	j.attempts++
	attempt := client.Attempt{ID: j.attempts, Map: uint32(index)}
	executor, delay := pick(j.random, j.executors...), j.delay()
	random := j.world.newRandom(j.name, attempt)
	return func(ctx context.Context) *output {
		if loses && random.IntN(2) == 0 {
			var kill context.CancelFunc
			ctx, kill = context.WithTimeout(ctx, delay+time.Duration(random.Int64N(int64(20*j.world.latency))))
			defer kill()
		}
		time.Sleep(delay)
		began := time.Now()
		written, err := j.write(executor.shuffle.NewWriter(ctx, attempt), attempt, random)
		switch {
		case loses:
			j.world.note("losing attempt", "%s %v", executor.name, attempt)
		case err == nil:
			j.world.note("winning attempt", "%s %v", executor.name, attempt)
			return written
		default:
			what := fmt.Sprint(executor.name, " ", attempt)
			j.noteFailure("attempt that timed out", what, j.world.mayTimeOut(executor, began), err)
		}
		return nil
	}
}

func (j *job) write(writer *client.Writer, attempt client.Attempt, random *rand.Rand) (_ *output, err error) {
	defer writer.Abort()
	written := &output{partitions: make(map[uint32][]record)}
	var labelled []byte
	unflushedBytes := 0
	for range pick(random, j.recordsPerMap, j.recordsPerMap, j.recordsPerMap, random.IntN(j.recordsPerMap)) {
		stream := client.Stream{Attempt: attempt, Partition: uint32(random.IntN(j.partitions))}
		if j.skewed && random.IntN(10) > 0 {
			stream.Partition = 0
		}
		next := record{value: someNoise(random, random.IntN(j.valueBytes), j.shrinks)}
		if j.keyed {
			next.key = someNoise(random, random.IntN(j.keyBytes), random.IntN(2) == 0)
			labelled = append(appendLabel(labelled[:0], stream, len(written.partitions[stream.Partition])), next.value...)
			err = writer.WriteKeyed(stream.Partition, next.key, labelled)
		} else {
			err = writer.Write(stream.Partition, next.value)
		}
		written.partitions[stream.Partition] = append(written.partitions[stream.Partition], next)
		if unflushedBytes += labelBytes + len(next.key) + len(next.value); err == nil && unflushedBytes >= j.maxFrame {
			unflushedBytes, err = 0, writer.Flush()
		}
		if err != nil {
			return nil, err
		}
	}
	if written.streams, err = writer.Close(); err == nil {
		assert.Len(j.world.t, written.streams, len(written.partitions))
	}
	return written, err
}

// runReads returns those that have to run again, and takes away the winners of those that met loss.
func (j *job) runReads(ctx context.Context, reads []readTask) (again []readTask) {
	failures := make([]error, len(reads))
	var running sync.WaitGroup
	for index, task := range reads {
		executor, delay, pauseAt := pick(j.random, j.executors...), j.delay(), j.random.IntN(8)
		running.Go(func() {
			time.Sleep(delay)
			failures[index] = j.read(ctx, executor, task, func() {
				if pauseAt--; pauseAt == 0 {
					time.Sleep(delay)
				}
			})
		})
	}
	running.Wait()
	for index, task := range reads {
		if failures[index] != nil {
			again = append(again, task)
		}
		if errors.Is(failures[index], client.ErrLost) {
			clear(j.winners[task.firstMap:task.endMap])
		}
	}
	return again
}

func (j *job) read(ctx context.Context, executor *process, task readTask, pause func()) error {
	var streams []client.Stream
	expected := make(expectation)
	for _, winner := range j.winners[task.firstMap:task.endMap] {
		for _, stream := range winner.streams {
			if partition := int(stream.Partition); task.firstPartition <= partition && partition < task.endPartition {
				streams = append(streams, stream)
				expected[stream] = winner.partitions[stream.Partition]
			}
		}
	}
	w, began, what := j.world, time.Now(), fmt.Sprint(executor.name, " ", task)
	err := j.check(ctx, executor.shuffle, streams, expected, pause)
	switch {
	case err == nil:
		w.note("exact read", "%s", what)
	case errors.Is(err, errWrongAnswer):
		w.t.Errorf("%s: %v", what, err)
	case errors.Is(err, client.ErrLost):
		w.note("read that reported loss", "%s", what)
		if !w.isLost(executor, began, streams) {
			w.t.Errorf("%s, begun at %s, reported loss, but every batch has a copy: %v", what, began.Sub(w.began), err)
		}
	case strings.Contains(err.Error(), "must start again"):
		j.noteFailure("read that had to start again", what, w.mayStartAgain(executor, began), err)
	default:
		j.noteFailure("read that timed out", what, w.mayTimeOut(executor, began), err)
	}
	return err
}

func (j *job) check(
	ctx context.Context, shuffle *client.Shuffle, streams []client.Stream, expected expectation, pause func(),
) error {
	if !j.keyed {
		reader, err := shuffle.NewReader(ctx, streams)
		if err != nil {
			return err
		}
		defer reader.Close()
		return expected.checkPlain(reader, pause)
	}
	reader, err := shuffle.NewSortedReader(ctx, streams)
	if err != nil {
		return err
	}
	defer reader.Close()
	if sorted, raw := reader.Bytes(); sorted > 0 && raw > 0 {
		j.world.note("merge of raw and sorted runs", "%s", j.name)
	}
	return expected.checkSorted(reader, pause)
}

func (j *job) noteFailure(event, what string, explained bool, err error) {
	j.world.note(event, "%s", what)
	if !explained || protocol.RemedyFor(err) == protocol.CallersMistake {
		j.world.t.Errorf("%s failed with no fault to explain it: %v", what, err)
	}
}
