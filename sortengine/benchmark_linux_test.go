package sortengine

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const benchmarkChunkBytes = 64 << 10

// hugeScratch returns memory like the worker's: off the heap, in huge pages,
// and touched already.
func hugeScratch(b *testing.B, size int) []byte {
	b.Helper()
	const hugePageBytes = 2 << 20
	size = (size/hugePageBytes + 1) * hugePageBytes
	scratch, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	check(b, err)
	b.Cleanup(func() { check(b, unix.Munmap(scratch)) })
	if err := unix.Madvise(scratch, unix.MADV_HUGEPAGE); err != nil {
		b.Logf("no huge pages: %v", err)
	}
	clear(scratch)
	return scratch
}

func check(b *testing.B, err error) {
	if err != nil {
		b.Fatal(err)
	}
}

// benchmarkBlock times copying the batches in, which stands for decompression,
// indexing them, sorting with order, and gathering every chunk.
func benchmarkBlock(b *testing.B, batches []testBatch, order func(*Sorter)) {
	rawBytes, records := totals(batches)
	scratch := hugeScratch(b, ScratchBytes(rawBytes, records))
	buffer := make([]byte, benchmarkChunkBytes)
	sorter := new(Sorter)
	b.SetBytes(int64(rawBytes))
	b.ReportAllocs()
	var filling, sorting time.Duration
	for b.Loop() {
		start := time.Now()
		check(b, fill(sorter, scratch, batches))
		filled := time.Now()
		order(sorter)
		filling += filled.Sub(start)
		sorting += time.Since(filled)
		for more := true; more; {
			_, more = sorter.NextChunk(buffer, benchmarkChunkBytes)
		}
	}
	b.ReportMetric(float64(filling)/float64(b.N*records), "fill-ns/record")
	b.ReportMetric(float64(sorting)/float64(b.N*records), "sort-ns/record")
	b.ReportMetric(float64(b.Elapsed()-filling-sorting)/float64(b.N*records), "gather-ns/record")
}

// sortFunc is the baseline: the same entries and gather around slices.SortFunc.
func sortFunc(sorter *Sorter) {
	slices.SortFunc(sorter.entries, func(left, right entry) int {
		return bytes.Compare(sorter.keyOf(left), sorter.keyOf(right))
	})
	sorter.batches.buildPages(len(sorter.entries))
	sorter.phase = sorted
}

func BenchmarkSort(b *testing.B) {
	for _, load := range workloads {
		b.Run(load.name, func(b *testing.B) {
			batches := load.batches(128 << 20)
			b.Run("Radix", func(b *testing.B) { benchmarkBlock(b, batches, (*Sorter).Sort) })
			b.Run("SortFunc", func(b *testing.B) { benchmarkBlock(b, batches, sortFunc) })
		})
	}
}

func BenchmarkSmallBlocks(b *testing.B) {
	for _, load := range []workload{sparkLong, zipf, teraSort} {
		for _, blockBytes := range []int{256, 100 << 10, 2 << 20, 16 << 20} {
			b.Run(fmt.Sprintf("%s/%d", load.name, blockBytes), func(b *testing.B) {
				benchmarkBlock(b, load.batches(blockBytes), (*Sorter).Sort)
			})
		}
	}
}

// BenchmarkVerifier checks chunks that are in cache, as they are in the worker.
func BenchmarkVerifier(b *testing.B) {
	for _, load := range workloads {
		b.Run(load.name, func(b *testing.B) {
			batches := load.batches(2 << 20)
			chunks := sortBatches(b, new(Sorter), batches, benchmarkChunkBytes)
			rawBytes, _ := totals(batches)
			b.SetBytes(int64(rawBytes))
			var verifier Verifier
			for b.Loop() {
				verifier.Reset(len(batches))
				for _, chunk := range chunks {
					check(b, verifier.Check(chunk.Data))
				}
			}
		})
	}
}

func BenchmarkRecordDigest(b *testing.B) {
	for _, size := range []int{32, 59, 102, 256, 511} {
		record := make([]byte, size)
		b.Run(fmt.Sprintf("%d/Ours", size), func(b *testing.B) {
			for b.Loop() {
				RecordDigest(record)
			}
		})
		b.Run(fmt.Sprintf("%d/Standard", size), func(b *testing.B) {
			for b.Loop() {
				crc32.Checksum(record, castagnoli)
			}
		})
	}
}

// chunkSource reads the records of one chunk.
type chunkSource struct {
	rest []byte
}

func (s *chunkSource) Next() (key, value []byte, err error) {
	if len(s.rest) == 0 {
		return nil, nil, io.EOF
	}
	_, key, value, size, err := ParseChunkRecord(s.rest)
	s.rest = s.rest[size:]
	return key, value, err
}

func BenchmarkMerge(b *testing.B) {
	for _, load := range []workload{teraSort, sparkLong, prefixed} {
		for _, ways := range []int{4, 64} {
			b.Run(fmt.Sprintf("%s/%d", load.name, ways), func(b *testing.B) {
				benchmarkMerge(b, load.batches(16<<20), ways)
			})
		}
	}
}

func benchmarkMerge(b *testing.B, batches []testBatch, ways int) {
	var runs [][]byte
	for part := range slices.Chunk(batches, (len(batches)+ways-1)/ways) {
		runs = append(runs, sortBatches(b, new(Sorter), part, MaxBlockBytes)[0].Data)
	}
	rawBytes, records := totals(batches)
	b.SetBytes(int64(rawBytes))
	for b.Loop() {
		var sources []Source
		for _, run := range runs {
			sources = append(sources, &chunkSource{run})
		}
		merger := NewMerger(sources)
		for range records {
			_, _, err := merger.Next()
			check(b, err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*records), "ns/record")
}
