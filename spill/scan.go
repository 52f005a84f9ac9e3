package spill

import (
	"errors"
	"fmt"
	"regexp"
)

// ourNames matches the names that a Writer gives. Nothing else is ever read or removed.
var ourNames = regexp.MustCompile(`^[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{16}(\.spill|\.tmp)$`)

// Scan finds the files that are not known already, in the order of their segments. It removes those
// that are half-written or damaged, and reports each file that it cannot use.
func Scan(fileSystem FileSystem, known func(name string) bool, report func(name string, problem error)) (
	[]*File, error,
) {
	infos, err := fileSystem.List(".")
	if err != nil {
		return nil, err
	}
	var files []*File
	for _, info := range infos {
		name := info.Name
		match := ourNames.FindStringSubmatch(name)
		if match == nil || known(name) {
			continue
		}
		file, err := (*File)(nil), fmt.Errorf("%w: it is half-written", ErrDamaged)
		if match[1] == finalSuffix {
			source := newPagedSource(fileSystem, name, info.Size, 0)
			file, err = readFooter(source, "")
			source.Close()
		}
		if errors.Is(err, ErrDamaged) {
			err = errors.Join(err, fileSystem.Remove(name))
		}
		if err != nil {
			report(name, err)
			continue
		}
		files = append(files, file)
	}
	return files, nil
}

// readFooter reads a file's trailer and its last directory entry.
func readFooter(source *PagedSource, sharedPrefix string) (*File, error) {
	size := source.size
	if size < trailerBytes {
		return nil, fmt.Errorf("%w: it is too short for a trailer", ErrDamaged)
	}
	var footer [entryBytes + trailerBytes]byte
	start := max(size-int64(len(footer)), 0)
	if err := source.ReadFull(footer[int64(len(footer))-(size-start):], start); err != nil {
		return nil, err
	}
	file, err := parseTrailer((*[trailerBytes]byte)(footer[entryBytes:]), size)
	if err != nil {
		return nil, err
	}
	file.sharedPrefix = sharedPrefix
	file.cipher = source.cipher
	if file.Name() != source.name {
		return nil, fmt.Errorf("its trailer names it %s", file.Name())
	}
	if file.Runs == 0 {
		return file, nil
	}
	last, err := file.ReadEntry(source, file.Runs-1, new(Scratch))
	file.lastPartition = last.Partition
	return file, err
}
