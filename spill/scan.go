package spill

import (
	"errors"
	"fmt"
	"io"
	"regexp"
)

// ourNames matches the names that a Writer gives. Nothing else is ever read or removed.
var ourNames = regexp.MustCompile(`^[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{16}(\.spill|\.tmp)$`)

// Scan finds the files that an earlier start left, in the order of their segments. It removes those
// that are half-written or damaged, and reports each file that it cannot use.
func Scan(fileSystem FileSystem, report func(name string, problem error)) ([]*File, error) {
	infos, err := fileSystem.List(".")
	if err != nil {
		return nil, err
	}
	var files []*File
	for _, info := range infos {
		name := info.Name
		match := ourNames.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		file, err := (*File)(nil), fmt.Errorf("%w: it is half-written", ErrDamaged)
		if match[1] == finalSuffix {
			file, err = readTrailer(fileSystem, name, info.Size)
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

func readTrailer(fileSystem FileSystem, name string, size int64) (_ *File, err error) {
	if size < trailerBytes {
		return nil, fmt.Errorf("%w: it is too short for a trailer", ErrDamaged)
	}
	input, err := fileSystem.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, input.Close()) }()
	var trailer [trailerBytes]byte
	if _, err := io.ReadFull(io.NewSectionReader(input, size-trailerBytes, trailerBytes), trailer[:]); err != nil {
		return nil, err
	}
	file, err := parseTrailer(&trailer, size)
	if err == nil && file.Name() != name {
		return nil, fmt.Errorf("its trailer names it %s", file.Name())
	}
	return file, err
}
