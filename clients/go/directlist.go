package client

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/spill"
)

// directoryPageBytes holds the entries of some 1,800 runs, so that a search takes one read.
const directoryPageBytes = 64 << 10

// lookAtSharedStorage lists the files of workers that have not answered: directly if this process
// can, and otherwise through a worker that has. It fails only if it could not look.
func (s *search) lookAtSharedStorage() (failures error) {
	for _, directory := range s.shuffle.client.storage.all() {
		avoided := directory.avoided()
		if s.over() || avoided && s.listThroughWorker(directory) {
			continue
		}
		if err := s.listDirectly(directory); err != nil {
			if err = directory.failed(err); avoided || !s.listThroughWorker(directory) {
				failures = errors.Join(failures, err)
			}
		}
	}
	return failures
}

func (s *search) listThroughWorker(directory *directory) bool {
	request := s.request
	request.Shared = true
	return slices.ContainsFunc(s.listed, func(worker *worker) bool {
		return worker.sharedDirectory() == directory && s.listAt(worker, request) == nil
	})
}

// listDirectly goes on past a file that fails, since others may have the same batches.
func (s *search) listDirectly(directory *directory) (firstFailure error) {
	shared, err := directory.open()
	if err != nil {
		return err
	}
	files, err := shared.Files(s.shuffle.number)
	if err != nil {
		return err
	}
	for _, listed := range files {
		if !listed.Whole || s.listedIDs[listed.WorkerID] || s.readSegments[listed.Segment] {
			continue
		}
		if s.fatal = s.ctx.Err(); s.over() {
			return nil
		}
		if err := s.listFile(directory, shared, listed); spill.IsLoss(err) {
			s.givenUp = append(s.givenUp, spill.Redact(err))
		} else if err != nil {
			firstFailure = cmp.Or(firstFailure, err)
			continue
		}
		s.readSegments[listed.Segment] = true
	}
	return firstFailure
}

func (s *search) listFile(directory *directory, shared spill.SharedDirectory, listed spill.SharedFile) error {
	file, source, err := shared.Open(s.shuffle.scope(), listed, directoryPageBytes)
	if err != nil {
		return err
	}
	defer source.Close()
	entries, err := s.wantedEntries(file, source)
	for _, entry := range entries {
		s.page = slices.Grow(s.page[:0], int(entry.TableBytes))[:entry.TableBytes]
		if err := source.ReadFull(s.page, entry.Offset); err != nil {
			return err
		}
		table, err := protocol.ParseTable(s.page, s.shuffle.seed)
		if err != nil {
			return fmt.Errorf("%w: %s", spill.ErrDamaged, err.Error())
		}
		location := protocol.Location{WorkerID: listed.WorkerID, Offset: uint64(entry.Offset)}
		s.offer(table, &listedRun{directory: directory, location: location})
	}
	return err
}

// wantedEntries reads them all before any table, since the source keeps only one page.
func (s *search) wantedEntries(file *spill.File, source spill.Source) (wanted []spill.Entry, err error) {
	var scratch spill.Scratch
	number, err := file.FirstRunOf(source, s.request.FirstPartition, &scratch)
	for ; err == nil && number < file.Runs; number++ {
		var entry spill.Entry
		if entry, err = file.ReadEntry(source, number, &scratch); err != nil || entry.Partition >= s.request.EndPartition {
			break
		}
		if s.request.WantsMaps(entry.FirstMap, entry.LastMap) {
			wanted = append(wanted, entry)
		}
	}
	return wanted, err
}

// follow looks on shared storage for a run that was listed in a worker's memory. It is there if the
// worker has spilled it since, as one does when it drains.
func (l *locator) follow(run *listedRun) {
	if run.directory != nil || run.worker.sharedDirectory() == nil {
		return
	}
	directory := run.worker.sharedDirectory()
	// The caller goes on trying the worker, so a failure here loses nothing.
	if location, err := l.findInFiles(directory, run.id); err == nil && location.WorkerID != 0 {
		run.directory, run.location = directory, location
	}
}

func (l *locator) findInFiles(directory *directory, run protocol.RunID) (protocol.Location, error) {
	shared, err := directory.open()
	if err != nil {
		return protocol.Location{}, err
	}
	files, err := shared.Files(l.shuffle.number)
	index := slices.IndexFunc(files, func(file spill.SharedFile) bool { return file.Whole && file.Segment == run.Segment })
	if index < 0 {
		return protocol.Location{}, err
	}
	file, source, err := shared.Open(l.shuffle.scope(), files[index], directoryPageBytes)
	if err != nil {
		return protocol.Location{}, err
	}
	defer source.Close()
	entry, err := file.ReadEntry(source, int(run.Number), new(spill.Scratch))
	return protocol.Location{WorkerID: files[index].WorkerID, Offset: uint64(entry.Offset)}, err
}
