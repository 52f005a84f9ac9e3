package stress

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	client "github.com/shuttle-rss/shuttle/clients/go"
)

const (
	scalePartitions = 10_000
	tasksAtOnce     = 2
	tinyBytes       = 16
	overheadBytes   = 128 << 20
)

func tinyRecord(buffer []byte, stream client.Stream) []byte {
	buffer = binary.BigEndian.AppendUint64(buffer[:0], stream.Attempt.ID)
	return binary.BigEndian.AppendUint64(buffer, uint64(stream.Partition))
}

func attemptOf(index int) client.Attempt {
	return client.Attempt{ID: uint64(index), Map: uint32(index)}
}

func runTasks(count int, task func(index int) error) error {
	var tasks errgroup.Group
	tasks.SetLimit(tasksAtOnce)
	for index := range count {
		tasks.Go(func() error { return task(index) })
	}
	return tasks.Wait()
}

func writeTiny(ctx context.Context, shuffle *client.Shuffle, attempt client.Attempt) error {
	writer := shuffle.NewWriter(ctx, attempt)
	defer writer.Abort()
	record := make([]byte, tinyBytes)
	for partition := range uint32(scalePartitions) {
		record = tinyRecord(record, client.Stream{Attempt: attempt, Partition: partition})
		if err := writer.Write(partition, record); err != nil {
			return err
		}
	}
	_, err := writer.Close()
	return err
}

func readTiny(ctx context.Context, shuffle *client.Shuffle, maps int, partition uint32) error {
	streams := make([]client.Stream, maps)
	for index := range streams {
		streams[index] = client.Stream{Attempt: attemptOf(index), Partition: partition}
	}
	reader, err := shuffle.NewReader(ctx, streams)
	if err != nil {
		return err
	}
	defer reader.Close()
	seen, wanted := make([]bool, maps), make([]byte, tinyBytes)
	for {
		batch, err := reader.Next()
		switch {
		case err == io.EOF && slices.Contains(seen, false):
			return fmt.Errorf("partition %d lacks a record", partition)
		case err == io.EOF:
			return nil
		case err != nil:
			return err
		case seen[batch.Stream.Attempt.Map] || !slices.Equal(batch.Data, tinyRecord(wanted, batch.Stream)):
			return fmt.Errorf("the record of %v is wrong or doubled", batch.Stream)
		}
		seen[batch.Stream.Attempt.Map] = true
	}
}

type scaleResult struct {
	write, read             time.Duration
	workerSeconds           float64
	peakBytes, spilledBytes int
}

// shuffleTiny has each map write one batch to each partition, reads and checks them all, and holds a
// new worker to its budget.
func shuffleTiny(t testing.TB, maps, budgetBytes int) (result scaleResult) {
	w := startWorker(t, 1024, fmt.Sprint("--memory=", budgetBytes))
	defer w.kill()
	ctx := t.Context()
	application, err := client.Start(ctx, client.Config{Workers: w.serving.Listen, DisableCompression: true})
	require.NoError(t, err)
	shuffle, err := application.NewShuffle(ctx, 0)
	require.NoError(t, err)

	began := time.Now()
	require.NoError(t, runTasks(maps, func(index int) error { return writeTiny(ctx, shuffle, attemptOf(index)) }))
	result.write, began = time.Since(began), time.Now()
	require.NoError(t, runTasks(scalePartitions, func(index int) error {
		return readTiny(ctx, shuffle, maps, uint32(index))
	}))
	result.read = time.Since(began)

	result.workerSeconds = w.cpuSeconds()
	result.spilledBytes = w.metric("shuttle_spilled_bytes_total")
	result.peakBytes = int(w.status().VmHWM)
	require.LessOrEqual(t, result.peakBytes, budgetBytes+overheadBytes)
	require.NoError(t, application.Close())
	w.awaitEmpty()
	return result
}

func TestTinyBatchesStayWithinTheBudget(t *testing.T) {
	require.Positive(t, shuffleTiny(t, 100, 64<<20).spilledBytes)
}

// BenchmarkTinyBatches compares 200 maps with 2,000, in turns. Each has 10,000 partitions.
func BenchmarkTinyBatches(b *testing.B) {
	var ratios []float64
	peakBytes := 0
	for b.Loop() {
		var seconds []float64
		for _, maps := range []int{200, 2000} {
			r := shuffleTiny(b, maps, 1<<30)
			fmt.Printf("%4d maps: write %5.2f s, read %5.2f s, worker CPU %5.2f s, peak %4d MiB, spilled %4d MiB\n",
				maps, r.write.Seconds(), r.read.Seconds(), r.workerSeconds, r.peakBytes>>20, r.spilledBytes>>20)
			seconds = append(seconds, (r.write + r.read).Seconds())
			peakBytes = max(peakBytes, r.peakBytes)
		}
		ratios = append(ratios, seconds[1]/seconds[0])
	}
	slices.Sort(ratios)
	b.ReportMetric(ratios[0], "lowest-ratio")
	b.ReportMetric(ratios[len(ratios)/2], "median-ratio")
	b.ReportMetric(ratios[len(ratios)-1], "highest-ratio")
	b.ReportMetric(float64(peakBytes>>20), "peak-MiB")
}

func TestRecordsThatShrinkTwoHundredTimesStayWithinTheBudgetWhenTheyAreSorted(t *testing.T) {
	const budgetBytes, records = 32 << 20, 8000
	w := startWorker(t, 1024, fmt.Sprint("--memory=", budgetBytes))
	application, err := client.Start(t.Context(), client.Config{Workers: w.serving.Listen})
	require.NoError(t, err)
	defer func() { require.NoError(t, application.Close()) }()
	shuffle, err := application.NewShuffle(t.Context(), 0)
	require.NoError(t, err)
	writer, zeros := shuffle.NewWriter(t.Context(), client.Attempt{}), make([]byte, 32_000)
	for number := range uint32(records) {
		require.NoError(t, writer.WriteKeyed(0, binary.BigEndian.AppendUint32(nil, records-1-number), zeros))
	}
	streams, err := writer.Close()
	require.NoError(t, err)
	reader, err := shuffle.NewSortedReader(t.Context(), streams)
	require.NoError(t, err)
	defer reader.Close()
	for number := range uint32(records) {
		key, _, err := reader.Next()
		require.NoError(t, err)
		require.Equal(t, number, binary.BigEndian.Uint32(key))
	}
	require.Greater(t, w.metric("shuttle_sorted_bytes_total"), 2*budgetBytes)
	require.Less(t, int(w.status().VmHWM), 3*budgetBytes)
}
