package spill

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"sort"

	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	format       = 1
	magic        = "SHTLSPIL"
	entryBytes   = 36
	trailerBytes = 60

	finalSuffix     = ".spill"
	temporarySuffix = ".tmp"
)

var le = binary.LittleEndian

// ErrDamaged says that a file's bytes are not those that were written.
var ErrDamaged = errors.New("damaged spill file")

// IsLoss tells errors that mean a file's data is gone from those that may pass.
func IsLoss(err error) bool {
	return errors.Is(err, ErrDamaged) || errors.Is(err, fs.ErrNotExist)
}

// Run summarises a run, so that a listing can tell whether it is wanted without reading its table.
type Run struct {
	Partition         uint32
	FirstMap, LastMap uint32
	TableBytes        uint32
	// Bytes counts the table and the payloads.
	Bytes uint64
}

// Entry places a run in its file.
type Entry struct {
	Run
	Offset int64
}

// File describes a whole spill file.
type File struct {
	Scope           protocol.Scope
	Segment         uint64
	Runs            int
	directoryOffset int64
	lastPartition   uint32
	// A file on shared storage has a cipher, and a name that starts with sharedPrefix.
	sharedPrefix string
	cipher       *fileCipher
}

// Name is the file's final name.
func (f *File) Name() string {
	return f.stem() + finalSuffix
}

func (f *File) stem() string {
	if f.sharedPrefix != "" {
		return fmt.Sprintf("%s%016x", f.sharedPrefix, f.Segment)
	}
	return fmt.Sprintf("%s-%016x-%016x", f.Scope.Application, f.Scope.Shuffle, f.Segment)
}

// Open gives the file's bytes as they were written.
func (f *File) Open(fileSystem FileSystem) (ReadCloser, error) {
	return f.cipher.open(fileSystem, f.Name())
}

// Bytes is the file's size.
func (f *File) Bytes() int64 {
	return f.directoryOffset + int64(f.Runs)*entryBytes + trailerBytes
}

// Scratch is the memory that encoding or decoding a directory entry takes: the entry's identity,
// which its checksum covers but the file does not hold, and then the entry.
type Scratch [identityBytes + entryBytes]byte

const identityBytes = 12

func (s *Scratch) checksum(segment uint64, number int) uint32 {
	le.PutUint64(s[:], segment)
	le.PutUint32(s[8:], uint32(number))
	return uint32(protocol.ChecksumOf(s[:len(s)-4]))
}

func (f *File) encodeEntry(scratch *Scratch, number int, entry Entry) []byte {
	encoded := scratch[identityBytes:]
	le.PutUint32(encoded, entry.Partition)
	le.PutUint32(encoded[4:], entry.FirstMap)
	le.PutUint32(encoded[8:], entry.LastMap)
	le.PutUint32(encoded[12:], entry.TableBytes)
	le.PutUint64(encoded[16:], uint64(entry.Offset))
	le.PutUint64(encoded[24:], entry.Bytes)
	le.PutUint32(encoded[32:], scratch.checksum(f.Segment, number))
	return encoded
}

// Source fills buffers from a file's bytes.
type Source interface {
	ReadFull(destination []byte, offset int64) error
}

// ReadEntry reads the directory entry of a run.
func (f *File) ReadEntry(source Source, number int, scratch *Scratch) (Entry, error) {
	if number >= f.Runs {
		return Entry{}, fmt.Errorf("%w: it has no run %d", ErrDamaged, number)
	}
	encoded := scratch[identityBytes:]
	if err := source.ReadFull(encoded, f.directoryOffset+int64(number)*entryBytes); err != nil {
		return Entry{}, err
	}
	if le.Uint32(encoded[32:]) != scratch.checksum(f.Segment, number) {
		return Entry{}, fmt.Errorf("%w: bad checksum on directory entry %d", ErrDamaged, number)
	}
	entry := Entry{
		Run: Run{
			Partition:  le.Uint32(encoded),
			FirstMap:   le.Uint32(encoded[4:]),
			LastMap:    le.Uint32(encoded[8:]),
			TableBytes: le.Uint32(encoded[12:]),
			Bytes:      le.Uint64(encoded[24:]),
		},
		Offset: int64(le.Uint64(encoded[16:])),
	}
	if entry.Offset < 0 || entry.Offset > f.directoryOffset ||
		entry.Bytes > uint64(f.directoryOffset-entry.Offset) || uint64(entry.TableBytes) > entry.Bytes ||
		int(entry.TableBytes) > protocol.TableBytes(protocol.MaxRunBatches, protocol.MaxRunChunks) {
		return Entry{}, fmt.Errorf("%w: directory entry %d points outside the runs", ErrDamaged, number)
	}
	return entry, nil
}

// FirstRunOf finds the first run of a partition, or of the next one that has any. It starts where
// evenly spread partitions would put it, so it usually reads one page of the directory.
func (f *File) FirstRunOf(source Source, partition uint32, scratch *Scratch) (number int, failure error) {
	if f.Runs == 0 || partition > f.lastPartition {
		return f.Runs, nil
	}
	reached := func(number int) bool {
		entry, err := f.ReadEntry(source, number, scratch)
		failure = cmp.Or(failure, err)
		return err != nil || entry.Partition >= partition
	}
	low := int(uint64(partition) * uint64(f.Runs) / (uint64(f.lastPartition) + 1))
	high := low
	for step := 1; low > 0 && failure == nil && reached(low-1); step *= 2 {
		high, low = low-1, max(low-step, 0)
	}
	for step := 1; high < f.Runs && !reached(high); step *= 2 {
		low, high = high+1, min(high+step, f.Runs)
	}
	return low + sort.Search(high-low, func(index int) bool { return reached(low + index) }), failure
}

func (f *File) encodeTrailer() []byte {
	trailer := f.Scope.Append(make([]byte, 0, trailerBytes))
	trailer = le.AppendUint64(trailer, f.Segment)
	trailer = le.AppendUint64(trailer, uint64(f.directoryOffset))
	trailer = le.AppendUint32(trailer, uint32(f.Runs))
	trailer = le.AppendUint32(trailer, format)
	trailer = le.AppendUint32(trailer, uint32(protocol.ChecksumOf(trailer)))
	return append(trailer, magic...)
}

func parseTrailer(trailer *[trailerBytes]byte, fileBytes int64) (*File, error) {
	if string(trailer[trailerBytes-len(magic):]) != magic {
		return nil, fmt.Errorf("%w: it does not end with a trailer", ErrDamaged)
	}
	// If the checksum fits our format, any other number is damage.
	found := le.Uint32(trailer[44:])
	fitsOurs := le.Uint32(trailer[48:]) == uint32(protocol.ChecksumOf(trailer[:44]).Add(le.AppendUint32(nil, format)))
	if found != format && !fitsOurs {
		return nil, fmt.Errorf("the file has format %d, and this worker reads format %d", found, format)
	}
	if found != format || !fitsOurs {
		return nil, fmt.Errorf("%w: bad checksum on the trailer", ErrDamaged)
	}
	file := &File{
		Scope:           protocol.ParseScope([protocol.ScopeBytes]byte(trailer[:])),
		Segment:         le.Uint64(trailer[24:]),
		directoryOffset: int64(le.Uint64(trailer[32:])),
		Runs:            int(le.Uint32(trailer[40:])),
	}
	if file.directoryOffset < 0 || file.Bytes() != fileBytes {
		return nil, fmt.Errorf("%w: it has %d bytes, and its trailer says %d", ErrDamaged, fileBytes, file.Bytes())
	}
	return file, nil
}
