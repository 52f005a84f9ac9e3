package main

import (
	"errors"
	"os"
	"path/filepath"
)

// place is the temporary directory that holds all that a run writes.
type place struct {
	root string
	logs string
	// data has sockets, spill files, HDFS's blocks and the JVMs' temporary files.
	data string
}

func newPlace() (place, error) {
	root, err := os.MkdirTemp("", "chaos-")
	if err != nil {
		return place{}, err
	}
	if root, err = filepath.Abs(root); err != nil {
		return place{}, err
	}
	p := place{root: root, logs: filepath.Join(root, "logs"), data: filepath.Join(root, "data")}
	if err := errors.Join(os.Mkdir(p.logs, 0o700), os.Mkdir(p.data, 0o700)); err != nil {
		return place{}, errors.Join(err, p.remove(false))
	}
	return p, nil
}

func (p place) openLog(name string) (*os.File, error) {
	return os.OpenFile(filepath.Join(p.logs, name+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

func (p place) remove(keepLogs bool) error {
	if keepLogs {
		return os.RemoveAll(p.data)
	}
	return os.RemoveAll(p.root)
}
