package main

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/shuttle-rss/shuttle/spill"
)

const (
	datanodes = 2
	hdfsRoot  = "/tmp/shuttle"
	// hdfsUser is the workers'. The engines read as another, as they do in a real cluster.
	hdfsUser = "shuttle"
	// workerMarks is the directory of the root that holds no data.
	workerMarks = "workers"
)

// hdfs is the cluster of perf/hdfs.
type hdfs struct {
	*jvm
	directory       string
	url             string
	configDirectory string
	root            *spill.HDFS

	// disturbed is held for as long as a fault lasts.
	disturbed sync.Mutex
}

func startHDFS(place place, argumentFile string) (*hdfs, error) {
	h := &hdfs{directory: filepath.Join(place.data, "hdfs", "cluster")}
	var err error
	h.jvm, err = startJVM(place, "hdfs", nil,
		"@"+argumentFile, "--datanodes="+strconv.Itoa(datanodes), "--directory="+h.directory)
	if err != nil {
		return nil, err
	}
	return h, nil
}

func (h *hdfs) awaitReady(ctx context.Context) error {
	line, err := h.readLine(ctx, "its start")
	if err != nil {
		return err
	}
	var ready struct {
		URL             string `json:"url"`
		ConfigDirectory string `json:"config_directory"`
	}
	if err := json.Unmarshal([]byte(line), &ready); err != nil {
		return err
	}
	h.url, h.configDirectory = ready.URL+hdfsRoot, ready.ConfigDirectory
	h.root, err = spill.OpenHDFS(spill.HDFSConfig{URL: h.url, ConfigDirectory: h.configDirectory, User: hdfsUser})
	return err
}

// files lists the files under a directory of the root, whole or not, but for the workers' marks.
func (h *hdfs) files(directory string) ([]spill.Info, error) {
	infos, err := h.root.List(directory)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var files []spill.Info
	for _, info := range infos {
		switch {
		case info.IsDirectory && info.Name != workerMarks:
			below, err := h.files(path.Join(directory, info.Name))
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		case !info.IsDirectory:
			files = append(files, info)
		}
	}
	return files, err
}

func (h *hdfs) close() {
	h.kill()
	if h.root != nil {
		// Nothing was written through it.
		_ = h.root.Close()
	}
}
