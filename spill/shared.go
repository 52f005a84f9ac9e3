package spill

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strconv"

	"github.com/shuttle-rss/shuttle/protocol"
)

// These match the names on shared storage. Nothing else is ever read or removed there.
var (
	applicationNames = regexp.MustCompile(`\b[0-9a-f]{32}\b`)
	shuffleNames     = regexp.MustCompile(`^[0-9a-f]{16}$`)
	sharedNames      = regexp.MustCompile(`^([0-9a-f]{16})-([0-9a-f]{16})(\.spill|\.[0-9a-f]{16}\.tmp)$`)
)

// SharedDirectory is one application's directory on storage that all workers and readers reach.
// Its name is a secret, and is kept out of the errors that come from here.
type SharedDirectory struct {
	FileSystem FileSystem
	// Name is relative to the file system's root.
	Name string
	// Key is needed to write or read files, but not to list or remove them.
	Key protocol.FileKey
}

// SharedFile is an entry of a shuffle's directory.
type SharedFile struct {
	WorkerID, Segment uint64
	Size              int64
	// Whole is false for a file that is being written, or was abandoned.
	Whole bool
	name  string
}

// IsApplication reports whether an entry of the root is an application's directory.
func IsApplication(info Info) bool {
	return info.IsDirectory && info.Name != "" && applicationNames.FindString(info.Name) == info.Name
}

func (d SharedDirectory) shuffle(shuffle uint64) string {
	return path.Join(d.Name, fmt.Sprintf("%016x", shuffle))
}

func (d SharedDirectory) prefix(shuffle, workerID uint64) string {
	return fmt.Sprintf("%s/%016x-", d.shuffle(shuffle), workerID)
}

func (d SharedDirectory) file(shuffle, workerID, segment uint64) *File {
	return &File{Segment: segment, sharedPrefix: d.prefix(shuffle, workerID), cipher: newFileCipher(d.Key, segment)}
}

// OpenRuns opens the file that a worker made of a segment, for a reader that knows where its runs are.
func (d SharedDirectory) OpenRuns(shuffle, workerID, segment uint64) (ReadCloser, error) {
	return d.file(shuffle, workerID, segment).Open(d.FileSystem)
}

// WriteFile is like the function [WriteFile], for a worker's file in this directory.
func (d SharedDirectory) WriteFile(
	workerID uint64, scope protocol.Scope, segment uint64, buffer []byte, fill func(*Writer) error,
) (*File, error) {
	file := d.file(scope.Shuffle, workerID, segment)
	file.Scope = scope
	written, err := create(d.FileSystem, file, buffer, fill)
	return written, Redact(err)
}

func (d SharedDirectory) list(directory string) ([]Info, error) {
	infos, err := d.FileSystem.List(directory)
	return infos, ignoreAbsence(err)
}

func ignoreAbsence(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return Redact(err)
}

func parseHex(digits string) uint64 {
	// The patterns allow nothing that would fail.
	number, _ := strconv.ParseUint(digits, 16, 64)
	return number
}

// Files lists a shuffle's files, each worker's in the order of its segments.
func (d SharedDirectory) Files(shuffle uint64) (files []SharedFile, err error) {
	infos, err := d.list(d.shuffle(shuffle))
	for _, info := range infos {
		if match := sharedNames.FindStringSubmatch(info.Name); match != nil {
			files = append(files, SharedFile{
				WorkerID: parseHex(match[1]),
				Segment:  parseHex(match[2]),
				Size:     info.Size,
				Whole:    match[3] == finalSuffix,
				name:     path.Join(d.shuffle(shuffle), info.Name),
			})
		}
	}
	return files, err
}

// Open reads the footer of a whole file, which must belong to the given shuffle. Close the source,
// which reads pageBytes at a time.
func (d SharedDirectory) Open(scope protocol.Scope, listed SharedFile, pageBytes int) (*File, *PagedSource, error) {
	source := newPagedSource(d.FileSystem, listed.name, listed.Size, pageBytes)
	source.cipher = newFileCipher(d.Key, listed.Segment)
	file, err := readFooter(source, d.prefix(scope.Shuffle, listed.WorkerID))
	if err == nil && file.Scope != scope {
		err = fmt.Errorf("%w: it belongs to another shuffle", ErrDamaged)
	}
	if err != nil {
		source.Close()
		return nil, nil, Redact(err)
	}
	return file, source, nil
}

// Remove removes a file. Others may be doing the same.
func (d SharedDirectory) Remove(file SharedFile) error {
	return ignoreAbsence(d.FileSystem.Remove(file.name))
}

// RemoveShuffles removes the given shuffles, whoever wrote their files. If that is all shuffles, it
// removes the directory too.
func (d SharedDirectory) RemoveShuffles(shuffles protocol.ShuffleSet) error {
	infos, err := d.list(d.Name)
	for _, info := range infos {
		if info.IsDirectory && shuffleNames.MatchString(info.Name) && shuffles.Contains(parseHex(info.Name)) {
			err = errors.Join(err, d.removeShuffle(parseHex(info.Name)))
		}
	}
	if err == nil && shuffles.IsAll() {
		return ignoreAbsence(d.FileSystem.Remove(d.Name))
	}
	return err
}

func (d SharedDirectory) removeShuffle(shuffle uint64) error {
	files, err := d.Files(shuffle)
	for index := 0; index < len(files) && err == nil; index++ {
		err = d.Remove(files[index])
	}
	if err != nil {
		return err
	}
	return ignoreAbsence(d.FileSystem.Remove(d.shuffle(shuffle)))
}

// Redact takes the names of applications' directories out of an error's text.
func Redact(err error) error {
	if err == nil {
		return nil
	}
	return redacted{err}
}

type redacted struct {
	cause error
}

func (r redacted) Error() string {
	return applicationNames.ReplaceAllString(r.cause.Error(), "<application>")
}

func (r redacted) Unwrap() error {
	return r.cause
}
