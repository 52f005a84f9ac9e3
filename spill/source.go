package spill

import (
	"fmt"
	"io"
	"slices"
)

// PagedSource is a [Source] that reads ahead, for a reader with no cache. It opens its file when
// first used, and has one user.
type PagedSource struct {
	fileSystem FileSystem
	name       string
	cipher     *fileCipher
	size       int64
	pageBytes  int

	input      ReadCloser
	page       []byte
	pageOffset int64
}

// newPagedSource reads a file of the given size, at least pageBytes at a time.
func newPagedSource(fileSystem FileSystem, name string, size int64, pageBytes int) *PagedSource {
	return &PagedSource{fileSystem: fileSystem, name: name, size: size, pageBytes: pageBytes}
}

// ReadFull implements [Source].
func (s *PagedSource) ReadFull(destination []byte, offset int64) (err error) {
	end := offset + int64(len(destination))
	if offset < 0 || end > s.size {
		return errCutShort
	}
	if offset < s.pageOffset || end > s.pageOffset+int64(len(s.page)) {
		// Searches go both ways, so the page has the wanted bytes in its middle.
		spare := int64(max(s.pageBytes-len(destination), 0) / 2)
		if err := s.load(max(offset-spare, 0), min(end+spare, s.size)); err != nil {
			return err
		}
	}
	copy(destination, s.page[offset-s.pageOffset:])
	return nil
}

func (s *PagedSource) load(start, end int64) (err error) {
	if s.input == nil {
		input, err := s.cipher.open(s.fileSystem, s.name)
		if err != nil {
			return err
		}
		s.input = input
	}
	page := slices.Grow(s.page[:0], int(end-start))[:end-start]
	s.page = page[:0]
	if err := ReadFull(s.input, page, start); err != nil {
		return err
	}
	s.page = page
	s.pageOffset = start
	return nil
}

// Close closes the file.
func (s *PagedSource) Close() {
	if s.input != nil {
		// Nothing was written, so closing cannot lose anything.
		_ = s.input.Close()
	}
}

var errCutShort = fmt.Errorf("%w: it is cut short", ErrDamaged)

// ReadFull fills destination, or says why not. Only a bare io.EOF is the end of the file: a wrapped
// one is that of a connection.
func ReadFull(input io.ReaderAt, destination []byte, offset int64) error {
	switch read, err := input.ReadAt(destination, offset); {
	case read == len(destination):
		return nil
	case err == nil || err == io.EOF:
		return errCutShort
	default:
		return err
	}
}
