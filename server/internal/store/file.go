package store

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/shuttle-rss/shuttle/bufferpool"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/spill"
)

// file is the tier of a spilled segment. This is all that stays on the heap: its directory and its
// tables are read through the cache, like its payloads.
type file struct {
	references
	*spill.File
	store      *Store
	fileSystem spill.FileSystem
	seed       protocol.Checksum
	pages      bufferpool.CachedFile
}

func (s *Store) newFile(fileSystem spill.FileSystem, written *spill.File) *file {
	s.files.Add(1)
	s.fileBytes.Add(written.Bytes())
	return &file{
		File:       written,
		store:      s,
		fileSystem: fileSystem,
		seed:       written.Scope.Seed(),
		pages:      s.cache.NewFile(written.Bytes()),
	}
}

// adoptFiles serves the files of an earlier start. Their applications get one lease to renew in.
func (s *Store) adoptFiles(fileSystem spill.FileSystem) error {
	found, err := spill.Scan(fileSystem, func(name string, problem error) {
		s.config.Logger.Warn().Stringer("directory", fileSystem).Str("file", name).Err(problem).Msg("spill file not used")
	})
	if err != nil {
		return fmt.Errorf("scanning %s: %w", fileSystem, err)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, old := range found {
		shuffle, err := s.findOrAddShuffleLocked(old.Scope)
		if err != nil {
			return err
		}
		shuffle.add(old.Segment, s.newFile(fileSystem, old))
	}
	return nil
}

func (f *file) prepare() int {
	return f.Runs
}

func (f *file) settle(int, time.Time) {}

func (f *file) entry(reader *Reader, number int) (spill.Entry, error) {
	reader.source.use(f)
	return f.ReadEntry(&reader.source, number, &reader.source.scratch)
}

func (f *file) run(reader *Reader, number int) (spill.Run, error) {
	entry, err := f.entry(reader, number)
	return entry.Run, err
}

// checkTable keeps a damaged table out of listings. A reader could not get past it, not even after
// the engine had run the maps again.
func (f *file) checkTable(reader *Reader, number int) error {
	entry, err := f.entry(reader, number)
	if err != nil {
		return err
	}
	table := reader.staging[:min(int(entry.TableBytes), len(reader.staging))]
	if err := reader.source.ReadFull(table, entry.Offset); err != nil {
		return err
	}
	_, err = protocol.ParseTable(table, f.seed)
	return err
}

func (f *file) gather(reader *Reader, wanted protocol.Range) error {
	entry, err := f.entry(reader, int(wanted.Run.Number))
	if err != nil {
		return err
	}
	return reader.source.ReadFull(reader.stage(int(wanted.Bytes)), entry.Offset+int64(wanted.Offset))
}

func (f *file) release() {
	if !f.drop() {
		return
	}
	f.pages.Forget()
	if err := f.fileSystem.Remove(f.Name()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.store.config.Logger.Error().Err(err).Msg("spill file left behind until the next start")
	}
	f.store.fileBytes.Add(-f.Bytes())
	f.store.files.Add(-1)
}

// fileSource reads one file after another through the cache, and opens a file only on a miss.
type fileSource struct {
	file    *file
	input   spill.ReadCloser
	scratch spill.Scratch
}

func (s *fileSource) use(next *file) {
	if s.file == next {
		return
	}
	if s.input != nil {
		// Nothing was written, so closing cannot lose anything.
		_ = s.input.Close()
	}
	s.file = next
	s.input = nil
}

// ReadFull implements [spill.Source].
func (s *fileSource) ReadFull(destination []byte, offset int64) error {
	return s.file.pages.Read(s, destination, offset)
}

// ReadAt is how the cache reads what it lacks.
func (s *fileSource) ReadAt(destination []byte, offset int64) (int, error) {
	if s.input == nil {
		input, err := s.file.fileSystem.Open(s.file.Name())
		if err != nil {
			return 0, err
		}
		s.input = input
	}
	return s.input.ReadAt(destination, offset)
}
