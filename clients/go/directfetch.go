package client

import (
	"context"

	"github.com/shuttle-rss/shuttle/spill"
)

// directFile is a file on shared storage that a reader has open. Its fetches run in the background,
// one after another, since reading on from where the last one ended is cheap.
type directFile struct {
	// idle is closed when the last fetch has ended. Whoever has waited for that may use input.
	idle  chan struct{}
	input spill.ReadCloser
}

func (f *fetcher) startDirect(request *fetch) {
	file := f.files[request.route]
	if file == nil {
		file = &directFile{idle: make(chan struct{})}
		close(file.idle)
		f.files[request.route] = file
	}
	previous, finished := file.idle, make(chan struct{})
	file.idle, request.finished = finished, finished
	go func() {
		defer close(finished)
		<-previous
		if err := file.read(f.shuffle, request); err != nil {
			request.err = request.directory.failed(err)
		}
	}()
}

func (d *directFile) read(shuffle uint64, request *fetch) error {
	if d.input == nil {
		shared, err := request.directory.open()
		if err != nil {
			return err
		}
		input, err := shared.OpenRuns(shuffle, request.writerID, request.segment)
		if err != nil {
			return err
		}
		d.input = input
	}
	rest := request.room()
	for _, wanted := range request.ranges {
		if err := spill.ReadFull(d.input, rest[:wanted.Bytes], int64(wanted.Offset)); err != nil {
			return err
		}
		rest = rest[wanted.Bytes:]
	}
	return nil
}

func (f *fetcher) awaitDirect(request *fetch) error {
	select {
	case <-request.finished:
		request.done = true
		return request.err
	case <-f.ctx.Done():
		return context.Cause(f.ctx)
	}
}

// closeFiles closes each when its fetches have ended, which the storage's timeouts bound.
func (f *fetcher) closeFiles() {
	for _, file := range f.files {
		go func() {
			if <-file.idle; file.input != nil {
				// Nothing was written, so closing cannot lose anything.
				_ = file.input.Close()
			}
		}()
	}
	clear(f.files)
}
