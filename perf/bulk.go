package perf

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sync/errgroup"

	client "github.com/shuttle-rss/shuttle/clients/go"
)

// spotCheckBytes of each batch are compared with the source in timed rounds. The client's checksums
// cover all of it in every round.
const spotCheckBytes = 64

// bulk is one round's shuffle. Each connection has one map, which deals its batches to the
// partitions in turn, and then reads an equal share of the partitions.
type bulk struct {
	options Options
	source  source
	shuffle *client.Shuffle
	streams [][]client.Stream
}

func (b *bulk) batchesEach() int {
	return b.options.RoundBytes / b.options.BatchBytes / b.options.Connections
}

func (b *bulk) bytes() int {
	return b.batchesEach() * b.options.Connections * b.options.BatchBytes
}

func (b *bulk) batch(mapIndex, number int) []byte {
	return b.source.piece(number*b.options.Connections+mapIndex, b.options.BatchBytes)
}

// inParallel runs a task for each connection.
func inParallel(ctx context.Context, options Options, task func(context.Context, int) error) error {
	tasks, ctx := errgroup.WithContext(ctx)
	for index := range options.Connections {
		tasks.Go(func() error { return task(ctx, index) })
	}
	return tasks.Wait()
}

func (b *bulk) push(ctx context.Context) (int, error) {
	b.streams = make([][]client.Stream, b.options.Connections)
	return b.bytes(), inParallel(ctx, b.options, func(ctx context.Context, mapIndex int) (err error) {
		writer := b.shuffle.NewWriter(ctx, client.Attempt{ID: uint64(mapIndex), Map: uint32(mapIndex)})
		defer writer.Abort()
		for number := range b.batchesEach() {
			if err := writer.WriteBatch(uint32(number%b.options.Partitions), b.batch(mapIndex, number), 1); err != nil {
				return err
			}
		}
		b.streams[mapIndex], err = writer.Close()
		return err
	})
}

// fetch reads each partition with a reader of its own, as reduce tasks would.
func (b *bulk) fetch(ctx context.Context, comparedBytes int) (int, error) {
	return b.bytes(), inParallel(ctx, b.options, func(ctx context.Context, first int) error {
		for partition := first; partition < len(b.streams[0]); partition += b.options.Connections {
			if err := b.fetchPartition(ctx, partition, min(comparedBytes, b.options.BatchBytes)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (b *bulk) fetchPartition(ctx context.Context, partition, comparedBytes int) error {
	var expected []client.Stream
	// next has the number of the batch that each map's stream must bring next.
	var next []int
	for _, streams := range b.streams {
		expected = append(expected, streams[partition])
		next = append(next, partition)
	}
	reader, err := b.shuffle.NewReader(ctx, expected)
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		batch, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		mapIndex := int(batch.Stream.Attempt.Map)
		wanted := b.batch(mapIndex, next[mapIndex])
		if next[mapIndex] >= b.batchesEach() || len(batch.Data) != len(wanted) ||
			!bytes.Equal(batch.Data[:comparedBytes], wanted[:comparedBytes]) {
			return fmt.Errorf("wrong data in partition %d from map %d", partition, mapIndex)
		}
		next[mapIndex] += b.options.Partitions
	}
	for mapIndex, number := range next {
		if number < b.batchesEach() {
			return fmt.Errorf("missing data in partition %d from map %d", partition, mapIndex)
		}
	}
	return nil
}
