package perf

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	client "github.com/shuttle-rss/shuttle/clients/go"
)

// roundTripsEach is the most that a connection makes in a round.
const roundTripsEach = 500

// latencies collects times from several goroutines.
type latencies struct {
	mutex     sync.Mutex
	histogram *hdrhistogram.Histogram
}

func newLatencies() *latencies {
	return &latencies{histogram: hdrhistogram.New(1, int64(time.Hour), 3)}
}

func (l *latencies) time(operation func() error) error {
	start := time.Now()
	if err := operation(); err != nil {
		return err
	}
	elapsed := time.Since(start)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.histogram.RecordValue(int64(elapsed))
}

func (l *latencies) percentiles() *Percentiles {
	if l.histogram.TotalCount() == 0 {
		return nil
	}
	at := func(percentile float64) float64 {
		return time.Duration(l.histogram.ValueAtPercentile(percentile)).Seconds()
	}
	return &Percentiles{Count: l.histogram.TotalCount(), P50: at(50), P90: at(90), P99: at(99), P999: at(99.9)}
}

// roundTrips times the smallest maps and reducers there are, one at a time on each connection: a map
// that pushes one batch, and a reducer that lists and fetches it.
func roundTrips(ctx context.Context, b *bulk, pushes, fetches *latencies) error {
	count := min(roundTripsEach, b.batchesEach())
	streams := make([][]client.Stream, count*b.options.Connections)
	each := func(times *latencies, operation func(ctx context.Context, number int) error) error {
		return inParallel(ctx, b.options, func(ctx context.Context, connection int) error {
			for number := connection; number < len(streams); number += b.options.Connections {
				if err := times.time(func() error { return operation(ctx, number) }); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := each(pushes, func(ctx context.Context, number int) (err error) {
		writer := b.shuffle.NewWriter(ctx, client.Attempt{ID: uint64(number), Map: uint32(number)})
		defer writer.Abort()
		if err := writer.WriteBatch(uint32(number), b.batch(0, number), 1); err != nil {
			return err
		}
		streams[number], err = writer.Close()
		return err
	})
	if err != nil {
		return err
	}
	return each(fetches, func(ctx context.Context, number int) error {
		reader, err := b.shuffle.NewReader(ctx, streams[number])
		if err != nil {
			return err
		}
		defer reader.Close()
		batch, err := reader.Next()
		if err == nil && !bytes.Equal(batch.Data, b.batch(0, number)) {
			return errors.New("wrong data in a round trip")
		}
		return err
	})
}
