package sortengine

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
)

// testBatch is a batch with its true record count.
type testBatch struct {
	data    []byte
	records int
}

func totals(batches []testBatch) (rawBytes, records int) {
	for _, batch := range batches {
		rawBytes += len(batch.data)
		records += batch.records
	}
	return rawBytes, records
}

func seeded(seed uint64) *rand.Rand {
	return rand.New(rand.NewPCG(seed, 0))
}

// keyMaker appends a random key.
type keyMaker func(key []byte) []byte

// workload is a shape of data that the sort is tuned for.
type workload struct {
	name       string
	valueBytes int
	keys       func(random *rand.Rand, blockBytes int) keyMaker
}

var (
	teraSort  = workload{"TeraSort", 90, randomKeys(10)}
	random32  = workload{"Random32", 22, randomKeys(8)}
	prefixed  = workload{"LongPrefix", 32, prefixedKeys}
	nested    = workload{"NestedPrefixes", 32, nestedKeys}
	zipf      = workload{"Zipf", 22, zipfKeys}
	sparkLong = workload{"SparkLong", 48, sparkLongKeys}
	workloads = []workload{teraSort, random32, prefixed, nested, zipf, sparkLong}
)

func randomKeys(size int) func(*rand.Rand, int) keyMaker {
	return func(random *rand.Rand, _ int) keyMaker {
		return func(key []byte) []byte {
			for range size {
				key = append(key, byte(random.Uint32()))
			}
			return key
		}
	}
}

// prefixedKeys share one long prefix, and end in a decimal number.
func prefixedKeys(random *rand.Rand, _ int) keyMaker {
	return func(key []byte) []byte {
		return fmt.Appendf(key, "https://www.example.com/catalog/products/item-%d", random.IntN(1e9))
	}
}

// nestedKeys have a second long prefix after the part in which they first differ.
func nestedKeys(random *rand.Rand, _ int) keyMaker {
	return func(key []byte) []byte {
		return fmt.Appendf(key, "https://www.example.com/shop-%02d/catalog/products/item-%d",
			random.IntN(100), random.IntN(1e9))
	}
}

// zipfKeys are spread over 64 bits, so that no tie is settled by an entry alone.
func zipfKeys(random *rand.Rand, _ int) keyMaker {
	ranks := rand.NewZipf(random, 1.1, 1, 1<<20)
	return func(key []byte) []byte {
		return binary.BigEndian.AppendUint64(key, ranks.Uint64()*0x9e3779b97f4a7c15)
	}
}

// sparkLongKeys are Spark SQL's encoding of small longs, about four of each.
func sparkLongKeys(random *rand.Rand, blockBytes int) keyMaker {
	const recordBytes = 59
	distinct := uint64(blockBytes/recordBytes/4 + 1)
	return func(key []byte) []byte {
		return binary.BigEndian.AppendUint64(append(key, 1), random.Uint64N(distinct)^1<<63)
	}
}

// batches returns about blockBytes of records, in batches of about 64 KiB.
func (w workload) batches(blockBytes int) []testBatch {
	const batchBytes = 64 << 10
	nextKey := w.keys(seeded(1), blockBytes)
	value := make([]byte, w.valueBytes)
	var key []byte
	var batches []testBatch
	for left := blockBytes; left > 0; {
		size := min(left, batchBytes)
		batch := testBatch{data: make([]byte, 0, size+256)}
		for len(batch.data) < size {
			key = nextKey(key[:0])
			binary.LittleEndian.PutUint32(value, uint32(batch.records))
			batch.data = AppendRecord(batch.data, key, value)
			batch.records++
		}
		batches = append(batches, batch)
		left -= len(batch.data)
	}
	return batches
}
