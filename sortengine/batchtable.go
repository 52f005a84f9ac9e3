package sortengine

import "math/bits"

const (
	maxPages = 1 << 15
	// pagesPerBatch keeps most pages within one batch, so that the branch in
	// batchAt is predictable.
	pagesPerBatch = 64
)

// batchTable remembers the added batches, and finds the one that holds an
// offset, which saves carrying the batch index through the sort.
type batchTable struct {
	count int
	ends  [MaxBatches]uint32
	keyed [MaxBatches]keyedBatch

	// The block is cut into equal pages; each names the batch at its start.
	pageShift uint
	pages     [maxPages]uint16
}

// keyedBatch says how many entries a batch has, and where they were keyed.
type keyedBatch struct {
	records uint32
	depth   uint32
}

func (t *batchTable) add(end, records, depth int) {
	t.ends[t.count] = uint32(end)
	t.keyed[t.count] = keyedBatch{uint32(records), uint32(depth)}
	t.count++
}

// buildPages prepares batchAt for a block that is not empty. It makes no more
// pages than records, so that a small sort stays cheap.
func (t *batchTable) buildPages(records int) {
	last := int(t.ends[t.count-1]) - 1
	pages := min(maxPages, pagesPerBatch*t.count, records)
	t.pageShift = uint(bits.Len(uint(last / pages)))
	batch := 0
	for page := range last>>t.pageShift + 1 {
		for page<<t.pageShift >= int(t.ends[batch]) {
			batch++
		}
		t.pages[page] = uint16(batch)
	}
}

func (t *batchTable) batchAt(offset int) int {
	batch := int(t.pages[offset>>(t.pageShift%64)])
	for offset >= int(t.ends[batch]) {
		batch++
	}
	return batch
}
