package client

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/shuttle-rss/shuttle/protocol"
)

// ErrLost says that no complete copy of the expected streams remains. Run their maps again.
var ErrLost = errors.New("shuffle data is lost")

// locator lists tables, at workers and on shared storage, until a ledger is complete.
type locator struct {
	ctx      context.Context
	shuffle  *Shuffle
	expected []Stream
	ledger   *ledger
	request  protocol.List
	// isHome says, for each of the shuffle's workers, whether an expected stream has its home there.
	isHome []bool
	// sortedRuns have accepted batches. Once committed is set, no more are taken: a merge cannot add any.
	sortedRuns []sortedRun
	committed  bool
	page       []byte
}

// sortedRun is a sorted run, and which of its batches the ledger accepted there.
type sortedRun struct {
	*listedRun
	table    protocol.Table
	accepted []bool
}

func newLocator(ctx context.Context, shuffle *Shuffle, expected []Stream) *locator {
	l := &locator{
		ctx:      ctx,
		shuffle:  shuffle,
		expected: expected,
		ledger:   newLedger(expected),
		request:  protocol.List{Shuffle: shuffle.number, FirstPartition: math.MaxUint32, FirstMap: math.MaxUint32},
		isHome:   make([]bool, len(shuffle.workers)),
	}
	for _, stream := range expected {
		l.isHome[shuffle.home(stream.Partition)] = true
		l.request.FirstPartition = min(l.request.FirstPartition, stream.Partition)
		l.request.EndPartition = max(l.request.EndPartition, stream.Partition+1)
		l.request.FirstMap = min(l.request.FirstMap, stream.Attempt.Map)
		l.request.EndMap = max(l.request.EndMap, stream.Attempt.Map+1)
	}
	return l
}

// locate returns when the ledger is complete. It waits for workers that fail only if nothing else has
// the data.
func (l *locator) locate() error {
	s := &search{locator: l, listedIDs: make(map[uint64]bool), readSegments: make(map[uint64]bool)}
	s.askWell(l.homesFirst())
	if !s.over() {
		// A failure is met again below.
		_ = s.lookAtSharedStorage()
	}
	if !s.over() {
		s.askWell(l.shuffle.client.members.others(l.ctx, l.shuffle.workers))
	}
	for waiting := (stall{}); !s.over(); {
		if s.askFailing(); len(s.failing) == 0 {
			// A worker leaves out those of its files that it cannot read, or has forgotten.
			clear(s.listedIDs)
		}
		sharedFailure := s.lookAtSharedStorage()
		switch {
		case s.over():
		case len(s.failing) == 0 && (sharedFailure == nil || waiting.outlasts(l.shuffle.client.patience())):
			lost := fmt.Errorf("%w: in shuffle %d, %s", ErrLost, l.shuffle.number, l.ledger.shortfall())
			return errors.Join(lost, errors.Join(s.givenUp...), sharedFailure)
		case waiting.outlasts(l.shuffle.client.config.Timeout):
			return fmt.Errorf("cannot list shuffle %d: %w", l.shuffle.number, s.lastFailure)
		default:
			s.fatal = waiting.backOff(l.ctx)
		}
	}
	return s.fatal
}

// homesFirst is the order of preference, since the first copy of a batch is the one accepted.
func (l *locator) homesFirst() []*worker {
	var homes, others, distrusted []*worker
	for index, worker := range l.shuffle.workers {
		switch {
		case worker.distrusted():
			distrusted = append(distrusted, worker)
		case l.isHome[index]:
			homes = append(homes, worker)
		default:
			others = append(others, worker)
		}
	}
	return slices.Concat(homes, others, distrusted)
}

// search is the state of one call of locate.
type search struct {
	*locator
	// listed workers have answered, and failing ones are still worth asking.
	listed, failing []*worker
	givenUp         []error
	lastFailure     error
	fatal           error
	// These say what need not be read from shared storage: workers' files, and single files.
	listedIDs, readSegments map[uint64]bool
}

func (s *search) over() bool {
	return s.fatal != nil || s.ledger.complete()
}

// askWell leaves those that failed lately for later.
func (s *search) askWell(workers []*worker) {
	for _, worker := range workers {
		if worker.suspect() {
			s.failing = append(s.failing, worker)
		} else if !s.over() {
			s.ask(worker)
		}
	}
}

func (s *search) askFailing() {
	workers := s.failing
	s.failing = nil
	for _, worker := range workers {
		if !s.over() {
			s.ask(worker)
		}
	}
}

func (s *search) ask(worker *worker) {
	err := s.listAt(worker, s.request)
	switch {
	case err == nil:
		s.listed = append(s.listed, worker)
	case s.ctx.Err() != nil || protocol.RemedyFor(err) == protocol.CallersMistake:
		s.fatal = err
	case worker.givenUp():
		s.givenUp = append(s.givenUp, err)
	default:
		s.failing = append(s.failing, worker)
		s.lastFailure = err
	}
}

func (s *search) listAt(worker *worker, request protocol.List) error {
	return worker.call(s.ctx, func(connection *connection) error {
		for page := request; ; {
			reply, err := connection.roundTrip(protocol.KindList, page.Append(connection.beginFrame()))
			if err != nil {
				return err
			}
			listing, err := protocol.ParseListing(reply.meta)
			if err != nil {
				return err
			}
			s.page = slices.Grow(s.page[:0], reply.dataBytes)[:reply.dataBytes]
			if err := connection.read(s.page); err != nil {
				return err
			}
			if err := s.offerPage(worker, connection.directory, listing.Locations); err != nil {
				return err
			}
			if page.Cursor = listing.Cursor; page.Cursor == 0 {
				s.listedIDs[connection.workerID] = true
				return nil
			}
		}
	})
}

func (l *locator) offerPage(worker *worker, directory *directory, locations []protocol.Location) error {
	for rest, index := l.page, 0; len(rest) > 0; index++ {
		table, err := protocol.ParseTable(rest, l.shuffle.seed)
		if err != nil {
			return err
		}
		rest = rest[len(table):]
		run := &listedRun{worker: worker}
		if index < len(locations) && locations[index].WorkerID != 0 {
			run.directory, run.location = directory, locations[index]
		}
		l.offer(table, run)
	}
	return nil
}

// offer gives the ledger a table's batches. The run has its routes, and gets the rest here.
func (l *locator) offer(table protocol.Table, run *listedRun) {
	run.id = table.Run()
	run.sorted = table.Chunks() > 0
	if run.sorted && l.committed {
		return
	}
	at := place{run: run}
	var accepted []bool
	if run.sorted {
		accepted = make([]bool, table.Len())
	} else {
		at.offset = uint64(len(table))
	}
	for index := range table.Len() {
		batch := table.Batch(index)
		taken := !l.shuffle.client.damage.has(at) && l.ledger.offer(batch, at)
		if taken {
			run.wantedBytes += int(batch.StoredBytes)
		}
		if run.sorted {
			accepted[index] = taken
		} else {
			at.offset += uint64(batch.StoredBytes)
		}
	}
	if slices.Contains(accepted, true) {
		l.sortedRuns = append(l.sortedRuns, sortedRun{listedRun: run, table: slices.Clone(table), accepted: accepted})
	}
}

// explain makes the error for a read that cannot go on: [ErrLost] only if no other could either.
func (l *locator) explain(cause error) error {
	if err := newLocator(l.ctx, l.shuffle, l.expected).locate(); err != nil {
		return fmt.Errorf("%w\nafter: %s", err, cause.Error())
	}
	return fmt.Errorf("the read of shuffle %d must start again, from other copies: %s", l.shuffle.number, cause.Error())
}
