package client

import (
	"context"

	"github.com/shuttle-rss/shuttle/sortengine"
)

const (
	// maxFanIn runs are merged at once. With more, groups of them are first merged into a temporary file.
	maxFanIn = 256
	// mergeFetchBytes is shared by the fetches of all runs in a merge. Each gets at least one chunk.
	mergeFetchBytes = 32 << 20
)

// runOpener starts reading a sorted run that is one of so many in a merge. Until then the run takes
// no buffers.
type runOpener func(fanIn int) sortengine.Source

// SortedReader returns the keyed records of some streams, in the order of their keys. Equal keys come
// in no particular order. After an error every call returns that error.
//
// It merges the runs that workers sorted with what it sorts itself of the rest. With any number of
// runs its buffers stay under about 100 MiB, plus the current record of each of 256 runs.
type SortedReader struct {
	merged                sortengine.Source
	fetcher               *fetcher
	overflow              overflow
	sortedBytes, rawBytes int
}

// NewSortedReader finds all batches of the expected streams, or returns an error: [ErrLost] if they
// no longer exist. It also reads and sorts the raw ones. Ending ctx ends the reader's waits. Finish
// with Close.
func (s *Shuffle) NewSortedReader(ctx context.Context, expected []Stream) (*SortedReader, error) {
	locator := newLocator(ctx, s, expected)
	if err := locator.locate(); err != nil {
		return nil, err
	}
	r := &SortedReader{fetcher: newFetcher(ctx, s), overflow: overflow{directory: s.client.config.TemporaryDirectory}}
	for _, entry := range locator.ledger.entries {
		if entry.run.sorted {
			r.sortedBytes += int(entry.RawBytes)
		} else {
			r.rawBytes += int(entry.RawBytes)
		}
	}
	if err := r.open(locator); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *SortedReader) open(locator *locator) error {
	raw := newRawReader(locator)
	runs, err := sortRawBatches(raw, &r.overflow)
	raw.Close()
	if err != nil {
		return err
	}
	for _, run := range locator.sortedRuns {
		runs = append(runs, func(fanIn int) sortengine.Source {
			return newCursor(run, locator, r.fetcher, min(mergeFetchBytes/cursorFetchesAhead/fanIn, fetchBytes))
		})
	}
	for len(runs) > maxFanIn {
		// No more is written than it takes to get down to one merge.
		group := min(len(runs)-maxFanIn+1, maxFanIn)
		merged, err := r.overflow.write(merge(runs[:group]))
		if err != nil {
			return err
		}
		clear(runs[:group])
		runs = append(runs[group:], merged)
	}
	r.merged = merge(runs)
	return nil
}

func merge(runs []runOpener) sortengine.Source {
	sources := make([]sortengine.Source, len(runs))
	for index, open := range runs {
		sources[index] = open(len(runs))
	}
	return sortengine.NewMerger(sources)
}

// Next returns the next record, which is valid until the next call, or io.EOF after the last. Data
// can still turn out to be lost here.
func (r *SortedReader) Next() (key, value []byte, err error) {
	if r.merged == nil {
		return nil, nil, errClosed
	}
	return r.merged.Next()
}

// Bytes says how much of the records came sorted from workers, and how much raw.
func (r *SortedReader) Bytes() (sorted, raw int) {
	return r.sortedBytes, r.rawBytes
}

// Close frees the reader's connections, buffers and temporary file.
func (r *SortedReader) Close() {
	r.merged = nil
	r.fetcher.reset()
	r.overflow.close()
}
