package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shuttle-rss/shuttle/spill"
)

const (
	// spillLimit is how long a full disk waits for a spill to run into it.
	spillLimit   = 3 * time.Second
	pollInterval = 20 * time.Millisecond
	// A local disk fills up at some point in a file's first bytes.
	maxRoomBytes = 256 << 10
	// noQuota is what HDFS takes for none.
	noQuota = -1

	wholeFile = ".spill"
	// A file's first table is in its first bytes, and its directory and trailer are in its last.
	edgeBytes = 256
)

func (a *attempt) fillLocalDisk() (string, error) {
	return a.withWorker(func(w *worker) bool { return w.local }, func(w *worker, current *life) (string, error) {
		complaints := w.log.localFull.Load
		before := complaints()
		lift, err := current.limitFileSize(a.random.Uint64N(maxRoomBytes))
		if errors.Is(err, errors.ErrUnsupported) {
			return "", nil
		}
		if err != nil {
			return "", err
		}
		return a.stayFull(w.name, func() bool { return complaints() > before }), lift()
	})
}

func (a *attempt) fillHDFS() (string, error) {
	return a.withHDFS(func([]spill.Info) (string, error) {
		complaints := func() (sum int64) {
			for _, w := range a.workers {
				sum += w.log.hdfsFull.Load()
			}
			return sum
		}
		before := complaints()
		if _, err := a.hdfs.ask(a.ctx, "quota", hdfsRoot, 1); err != nil {
			return "", err
		}
		hit := a.stayFull(a.hdfs.name, func() bool { return complaints() > before })
		_, err := a.hdfs.ask(a.ctx, "quota", hdfsRoot, noQuota)
		return hit, err
	})
}

// stayFull counts a full disk only once it has made a spill fail.
func (a *attempt) stayFull(name string, spillFailed func() bool) string {
	if !await(a.ctx, spillLimit, pollInterval, spillFailed) {
		return ""
	}
	length := upTo(a.random, workerWait)
	sleep(a.ctx, length)
	return fmt.Sprintf("%s, for %v after a spill failed", name, length)
}

func (a *attempt) flipInLocalFile() (string, error) {
	return a.damage(a.localFiles(), a.flipBitIn)
}

func (a *attempt) truncateLocalFile() (string, error) {
	return a.damage(a.localFiles(), func(file *os.File, size int64) (string, error) {
		offset := a.offsetIn(size)
		return fmt.Sprintf("cut at byte %d", offset), file.Truncate(offset)
	})
}

// flipInHDFSFile damages a block on a datanode's disk. Datanodes are slow to remove the blocks of
// deleted files, so it takes the newest one that has the size of a file that is still there.
func (a *attempt) flipInHDFSFile() (string, error) {
	return a.withHDFS(func(files []spill.Info) (string, error) {
		files = slices.DeleteFunc(files, func(file spill.Info) bool { return !strings.HasSuffix(file.Name, wholeFile) })
		if len(files) == 0 {
			return "", nil
		}
		size := pick(a.random, files).Size
		var newest []string
		var modified time.Time
		for _, block := range findFiles(a.hdfs.directory, "blk_*[0-9]") {
			if info, err := os.Stat(block); err == nil && info.Size() == size && info.ModTime().After(modified) {
				newest, modified = []string{block}, info.ModTime()
			}
		}
		return a.damage(newest, a.flipBitIn)
	})
}

// localFiles belong to running jobs, since engines drop a job's shuffles as it ends.
func (a *attempt) localFiles() (paths []string) {
	for _, w := range a.workers {
		paths = append(paths, w.files("*"+wholeFile)...)
	}
	return paths
}

// damage harms one of the files, unless that is gone by now.
func (a *attempt) damage(paths []string, harm func(file *os.File, size int64) (string, error)) (string, error) {
	if len(paths) == 0 {
		return "", nil
	}
	file, err := os.OpenFile(pick(a.random, paths), os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return "", err
	}
	what, err := harm(file, info.Size())
	return fmt.Sprintf("%s of %d bytes, %s", info.Name(), info.Size(), what), err
}

func (a *attempt) flipBitIn(file *os.File, size int64) (string, error) {
	offset := a.offsetIn(size)
	var one [1]byte
	if _, err := file.ReadAt(one[:], offset); err != nil {
		return "", err
	}
	one[0] ^= 1 << a.random.IntN(8)
	_, err := file.WriteAt(one[:], offset)
	return fmt.Sprintf("at byte %d", offset), err
}

// offsetIn favours a file's edges, or nearly every hit would be in a payload.
func (a *attempt) offsetIn(size int64) int64 {
	fromEdge := a.random.Int64N(min(size, edgeBytes))
	return pick(a.random, []int64{fromEdge, size - 1 - fromEdge, a.random.Int64N(size), a.random.Int64N(size)})
}

// findFiles lists the files under a directory whose names match. Files may come and go meanwhile.
func findFiles(directory, pattern string) (paths []string) {
	_ = filepath.WalkDir(directory, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if matches, _ := filepath.Match(pattern, entry.Name()); matches {
				paths = append(paths, path)
			}
		}
		return nil
	})
	return paths
}
