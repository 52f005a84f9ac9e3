package perf

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"math/rand/v2"
	"sync"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/protocol"
)

// A TeraSort record has a random key, and partitions are ranges of keys.
const (
	teraKeyBytes   = 10
	teraValueBytes = 90
)

// teraTotals does not depend on the order of records, so writers and readers must agree on it.
type teraTotals struct {
	records  int
	checksum uint64
}

func (t *teraTotals) add(key, value []byte) {
	t.records++
	t.checksum += uint64(protocol.ChecksumOf(key).Add(value))
}

type teraSorter struct {
	*bulk
	mutex         sync.Mutex
	expected      [][]client.Stream
	written, read teraTotals
}

// teraSort writes and reads one sorted shuffle, and validates it as TeraValidate does.
func teraSort(ctx context.Context, b *bulk, into *tally) (int, error) {
	t := &teraSorter{bulk: b, expected: make([][]client.Stream, b.options.Partitions)}
	err := inParallel(ctx, b.options, t.write)
	if err == nil {
		err = inParallel(ctx, b.options, func(ctx context.Context, first int) (err error) {
			for partition := first; partition < len(t.expected) && err == nil; partition += b.options.Connections {
				err = t.readPartition(ctx, partition, into)
			}
			return err
		})
	}
	if err == nil && t.read != t.written {
		err = fmt.Errorf("the sort read %+v, but wrote %+v", t.read, t.written)
	}
	return t.written.records * (teraKeyBytes + teraValueBytes), err
}

func (t *teraSorter) partitionOf(key []byte) int {
	partition, _ := bits.Mul64(binary.BigEndian.Uint64(key), uint64(t.options.Partitions))
	return int(partition)
}

func (t *teraSorter) write(ctx context.Context, mapIndex int) error {
	writer := t.shuffle.NewWriter(ctx, client.Attempt{ID: uint64(mapIndex), Map: uint32(mapIndex)})
	defer writer.Abort()
	random, key := rand.NewPCG(uint64(mapIndex), 0), make([]byte, teraKeyBytes)
	var totals teraTotals
	for number := range max(1, t.options.RoundBytes/(teraKeyBytes+teraValueBytes)/t.options.Connections) {
		binary.BigEndian.PutUint64(key, random.Uint64())
		binary.BigEndian.PutUint16(key[8:], uint16(number))
		value := t.source.piece(number, teraValueBytes)
		totals.add(key, value)
		if err := writer.WriteKeyed(uint32(t.partitionOf(key)), key, value); err != nil {
			return err
		}
	}
	streams, err := writer.Close()
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, stream := range streams {
		t.expected[stream.Partition] = append(t.expected[stream.Partition], stream)
	}
	t.written.records += totals.records
	t.written.checksum += totals.checksum
	return err
}

func (t *teraSorter) readPartition(ctx context.Context, partition int, into *tally) error {
	reader, err := t.shuffle.NewSortedReader(ctx, t.expected[partition])
	if err != nil {
		return err
	}
	defer reader.Close()
	var totals teraTotals
	var previous []byte
	for {
		key, value, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if len(key) != teraKeyBytes || bytes.Compare(key, previous) < 0 || t.partitionOf(key) != partition {
			return fmt.Errorf("key %x is out of place in partition %d, after %x", key, partition, previous)
		}
		previous = append(previous[:0], key...)
		totals.add(key, value)
	}
	sortedBytes, rawBytes := reader.Bytes()
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.read.records += totals.records
	t.read.checksum += totals.checksum
	into.sortedBytes += sortedBytes
	into.rawBytes += rawBytes
	return nil
}
