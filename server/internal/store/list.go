package store

import (
	"sort"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
)

// A page of a listing ends when it has this many bytes of tables, or this many tables.
const (
	pageBytes  = 1 << 20
	pageTables = 2048
)

// Page is part of a listing.
type Page struct {
	// Tables are where the tables are, for [Reader.Gather].
	Tables []protocol.Range
	// Cursor is that of the next page, or 0.
	Cursor uint64
	bytes  int
	// sortUntil is when the page stops waiting for sorts, and lists runs raw.
	sortUntil time.Time
}

// cursor is the position of a segment, and the number of a run in it.
type cursor struct {
	position, run uint32
}

func (c cursor) encode() uint64 {
	return uint64(c.position)<<32 | uint64(c.run)
}

// List fills a page, whose memory it reuses, seals the segments that it passes, and sorts the
// runs that it lists.
func (r *Reader) List(scope protocol.Scope, request protocol.List, page *Page) error {
	*page = Page{Tables: page.Tables[:0], sortUntil: time.Now().Add(maxSortWait)}
	at := cursor{position: uint32(request.Cursor >> 32), run: uint32(request.Cursor)}
	for page.Cursor == 0 {
		segment, tier, err := r.store.acquireNext(scope, at.position)
		if segment == nil {
			return err
		}
		if segment.position != at.position {
			at = cursor{position: segment.position}
		}
		before := *page
		if err := r.listSegment(segment, tier, request, at, page); err != nil {
			// The reader's ledger notices if it needed this segment.
			_ = r.store.discardDamaged(segment, err)
			*page = before
		}
		tier.release()
		at = cursor{position: at.position + 1}
	}
	return nil
}

// acquireNext returns the first segment with batches at or after a position, or nil.
func (s *Store) acquireNext(scope protocol.Scope, position uint32) (*segment, tier, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	shuffle, err := s.findShuffleLocked(scope)
	if shuffle == nil {
		return nil, nil, err
	}
	for _, segment := range shuffle.segments[shuffle.indexFrom(position):] {
		if !segment.empty() {
			return segment, s.acquireLocked(segment), nil
		}
	}
	return nil, nil, nil
}

func (r *Reader) listSegment(segment *segment, tier tier, request protocol.List, at cursor, page *Page) error {
	runs := tier.prepare()
	first, err := r.firstRunOf(tier, runs, request.FirstPartition)
	if err != nil {
		return err
	}
	for number := max(first, int(at.run)); number < runs; number++ {
		run, err := tier.run(r, number)
		if err != nil || run.Partition >= request.EndPartition {
			return err
		}
		if run.LastMap < request.FirstMap || run.FirstMap >= request.EndMap {
			continue
		}
		if page.bytes >= pageBytes || len(page.Tables) >= pageTables {
			page.Cursor = cursor{position: at.position, run: uint32(number)}.encode()
			return nil
		}
		tier.settle(number, page.sortUntil)
		if run, err = tier.run(r, number); err == nil {
			err = tier.checkTable(r, number)
		}
		if err != nil {
			return err
		}
		id := protocol.RunID{Segment: segment.id, Number: uint32(number)}
		page.Tables = append(page.Tables, protocol.Range{Run: id, Bytes: run.TableBytes})
		page.bytes += int(run.TableBytes)
	}
	return nil
}

// firstRunOf finds the first run of a partition, or of the next one that has any.
func (r *Reader) firstRunOf(tier tier, runs int, partition uint32) (number int, failure error) {
	number = sort.Search(runs, func(number int) bool {
		run, err := tier.run(r, number)
		if err != nil {
			failure = err
		}
		return run.Partition >= partition
	})
	return number, failure
}
