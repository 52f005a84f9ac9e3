package client

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/sortengine"
)

// overflow is a temporary file of the sorted runs that a reader cannot keep in memory. It is made
// when first needed, and has no name, so nothing is left if the process dies. A run is pages of
// whole records:
//
//	| bytes u64 | checksum u32 | keyed record | keyed record | ...
type overflow struct {
	directory string
	file      *os.File
	output    *bufio.Writer
	size      int64
}

const pageHeaderBytes = 12

// write stores all records of a source as one run.
func (o *overflow) write(source sortengine.Source) (runOpener, error) {
	start := o.size
	var page []byte
	for {
		key, value, err := source.Next()
		if err == io.EOF {
			return o.finishRun(start, page)
		}
		if err != nil {
			return nil, err
		}
		if page = sortengine.AppendRecord(page, key, value); len(page) >= batchBytes {
			if err := o.writePage(page); err != nil {
				return nil, err
			}
			page = page[:0]
		}
	}
}

// writeRecord stores one encoded record as a run.
func (o *overflow) writeRecord(record []byte) (runOpener, error) {
	return o.finishRun(o.size, record)
}

func (o *overflow) finishRun(start int64, lastPage []byte) (runOpener, error) {
	if err := o.writePage(lastPage); err != nil {
		return nil, err
	}
	if err := o.output.Flush(); err != nil {
		return nil, err
	}
	section := io.NewSectionReader(o.file, start, o.size-start)
	return func(int) sortengine.Source { return &overflowSource{input: section} }, nil
}

func (o *overflow) writePage(page []byte) (err error) {
	if o.file == nil {
		if o.file, err = os.CreateTemp(o.directory, "shuttle-merge-"); err != nil {
			return err
		}
		o.output = bufio.NewWriter(o.file)
		if err := os.Remove(o.file.Name()); err != nil {
			return err
		}
	}
	header := binary.LittleEndian.AppendUint64(nil, uint64(len(page)))
	header = binary.LittleEndian.AppendUint32(header, uint32(protocol.ChecksumOf(page)))
	o.size += int64(len(header) + len(page))
	if _, err := o.output.Write(header); err != nil {
		return err
	}
	_, err = o.output.Write(page)
	return err
}

func (o *overflow) close() {
	if o.file != nil {
		// Its content is of no more use.
		_ = o.file.Close()
	}
}

type overflowSource struct {
	input      *io.SectionReader
	page, rest []byte
}

func (s *overflowSource) Next() (key, value []byte, err error) {
	for len(s.rest) == 0 {
		if err := s.readPage(); err != nil {
			return nil, nil, err
		}
	}
	key, value, size, err := sortengine.ParseRecord(s.rest)
	s.rest = s.rest[size:]
	return key, value, err
}

func (s *overflowSource) readPage() error {
	if offset, _ := s.input.Seek(0, io.SeekCurrent); offset == s.input.Size() {
		return io.EOF
	}
	var header [pageHeaderBytes]byte
	_, err := io.ReadFull(s.input, header[:])
	if err == nil {
		bytes := int(min(binary.LittleEndian.Uint64(header[:]), uint64(s.input.Size())))
		s.page = slices.Grow(s.page[:0], bytes)[:bytes]
		_, err = io.ReadFull(s.input, s.page)
	}
	if err == nil && uint32(protocol.ChecksumOf(s.page)) != binary.LittleEndian.Uint32(header[8:]) {
		err = errors.New("bad checksum")
	}
	if err != nil {
		return fmt.Errorf("reading the merge's temporary file: %s", err.Error())
	}
	s.rest = s.page
	return nil
}
