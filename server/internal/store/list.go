package store

import (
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
	protocol.Listing
	bytes   int
	located bool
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
func (r *Reader) List(caller Caller, request protocol.List, page *Page) error {
	*page = Page{
		Tables:    page.Tables[:0],
		Listing:   protocol.Listing{Locations: page.Locations[:0]},
		sortUntil: time.Now().Add(maxSortWait),
	}
	if err := r.store.adopt(caller, request.Shuffle, request.Shared && request.Cursor == 0); err != nil {
		return err
	}
	err := r.fill(caller, request, page)
	if !page.located {
		page.Locations = page.Locations[:0]
	}
	return err
}

func (r *Reader) fill(caller Caller, request protocol.List, page *Page) error {
	at := cursor{position: uint32(request.Cursor >> 32), run: uint32(request.Cursor)}
	for page.Cursor == 0 {
		segment, tier, err := r.store.acquireNext(caller, request, at.position)
		if segment == nil {
			return err
		}
		if segment.position != at.position {
			at = cursor{position: segment.position}
		}
		before := *page
		err = r.listSegment(segment, tier, request, at, page)
		tier.release()
		if err != nil {
			if answer := r.store.readFailed(segment, err); answer.Status != protocol.StatusMissing {
				return answer
			}
			// The reader's ledger notices if it needed this segment.
			*page = before
		}
		at = cursor{position: at.position + 1}
	}
	return nil
}

// acquireNext returns the first segment to list at or after a position, or nil.
func (s *Store) acquireNext(caller Caller, request protocol.List, position uint32) (*segment, tier, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	shuffle, err := s.findShuffleLocked(caller, request.Shuffle)
	if shuffle == nil {
		return nil, nil, err
	}
	for _, segment := range shuffle.segments[shuffle.indexFrom(position):] {
		if s.readableLocked(segment) && (request.Shared || !segment.foreign) {
			return segment, s.acquireLocked(segment), nil
		}
	}
	return nil, nil, nil
}

func (r *Reader) listSegment(segment *segment, tier tier, request protocol.List, at cursor, page *Page) error {
	runs := tier.prepare()
	first, err := tier.firstRunOf(r, request.FirstPartition)
	if err != nil {
		return err
	}
	for number := max(first, int(at.run)); number < runs; number++ {
		run, err := tier.run(r, number)
		if err != nil || run.Partition >= request.EndPartition {
			return err
		}
		if !request.WantsMaps(run.FirstMap, run.LastMap) {
			continue
		}
		if page.bytes >= pageBytes || len(page.Tables) >= pageTables {
			page.Cursor = cursor{position: at.position, run: uint32(number)}.encode()
			return nil
		}
		tier.settle(number, page.sortUntil)
		if run, err = tier.run(r, number); err != nil {
			return err
		}
		location, err := tier.locate(r, run)
		if err != nil {
			return err
		}
		page.Locations = append(page.Locations, location)
		page.located = page.located || location.WorkerID != 0
		id := protocol.RunID{Segment: segment.id, Number: uint32(number)}
		page.Tables = append(page.Tables, protocol.Range{Run: id, Bytes: run.TableBytes})
		page.bytes += int(run.TableBytes)
	}
	return nil
}
