package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// The least that a worker takes, so that every job spills.
	workerMemory = "32MiB"
	lease        = 5 * time.Second

	restartInterval = 300 * time.Millisecond
	// refusedToStart is the exit code of a worker that has said what is wrong, and has not crashed.
	refusedToStart = 1
)

// layout says where a worker spills.
type layout struct {
	name        string
	local, hdfs bool
	// immortal workers are never restarted, since a restart would hide what they have leaked.
	immortal bool
}

var layouts = []layout{
	{name: "worker-both", local: true, hdfs: true, immortal: true},
	{name: "worker-local", local: true},
	{name: "worker-hdfs", hdfs: true},
}

// worker is one worker over all its lives.
type worker struct {
	layout
	directory string
	command   func() *exec.Cmd
	log       *workerLog
	// crashed is told if a life ends unasked.
	crashed func(error)

	// current is nil while the worker is down.
	current atomic.Pointer[life]

	// disturbed is held for as long as a fault lasts.
	disturbed sync.Mutex
	lives     []*life
}

// life is one process of a worker.
type life struct {
	*process
	addresses
	atStart, atLastLook metrics
	// doomed says that its end is no crash.
	doomed atomic.Bool
}

func newWorker(place place, binary string, layout layout, hdfs *hdfs, crashed func(error)) (*worker, error) {
	w := &worker{layout: layout, directory: filepath.Join(place.data, layout.name), crashed: crashed}
	if err := os.Mkdir(w.directory, 0o700); err != nil {
		return nil, err
	}
	// The first address is the worker's identity, and must last. A port that was let go between two lives
	// could be taken by any other program, so that is a socket file, and each life has a new port.
	arguments := []string{
		"serve", "--listen=unix:" + filepath.Join(w.directory, "socket"), "--listen=127.0.0.1:0", "--http=127.0.0.1:0",
		"--memory=" + workerMemory, "--lease=" + lease.String(),
	}
	if layout.local {
		arguments = append(arguments, "--spill="+w.directory)
	}
	if layout.hdfs {
		arguments = append(arguments, "--spill="+hdfs.url, "--hdfs-replication=1")
	}
	w.command = func() *exec.Cmd {
		command := exec.Command(binary, arguments...)
		command.Env = []string{"HADOOP_CONF_DIR=" + hdfs.configDirectory, "HADOOP_USER_NAME=" + hdfsUser}
		return command
	}
	file, err := place.openLog(layout.name)
	if err != nil {
		return nil, err
	}
	w.log = newWorkerLog(file)
	return w, nil
}

// start tries again as a service manager would, since a worker refuses to start while HDFS is at fault.
func (w *worker) start(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, hangLimit,
		fmt.Errorf("%w: %s did not start in %v", errHang, w.name, hangLimit))
	defer cancel()
	for {
		command := w.command()
		command.Stderr = w.log
		started, err := startProcess(command)
		if err != nil {
			return err
		}
		select {
		case addresses := <-w.log.serving:
			return w.adopt(ctx, &life{process: started, addresses: addresses})
		case <-ctx.Done():
			started.kill()
			return context.Cause(ctx)
		case <-started.exited:
		}
		if !w.hdfs || !w.log.hasServed.Load() || started.state().ExitCode() != refusedToStart {
			return fmt.Errorf("%s did not start (%v)", w.name, started.state())
		}
		sleep(ctx, restartInterval)
	}
}

func (w *worker) adopt(ctx context.Context, born *life) (err error) {
	if born.atStart, err = born.metrics(ctx); err != nil {
		born.kill()
		return err
	}
	w.lives = append(w.lives, born)
	w.current.Store(born)
	go func() {
		state := born.state()
		w.current.CompareAndSwap(born, nil)
		if !born.doomed.Load() {
			w.crashed(fmt.Errorf("%s crashed (%v)", w.name, state))
		}
	}()
	return nil
}

// look reads the metrics of a worker that should be up.
func (w *worker) look(ctx context.Context) (*life, metrics, error) {
	current := w.lives[len(w.lives)-1]
	now, err := current.metrics(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", w.name, err)
	}
	current.atLastLook = now
	return current, now, nil
}

func (w *worker) counted(name string) (sum int64) {
	for _, life := range w.lives {
		sum += life.atLastLook[name]
	}
	return sum
}

// address is where the worker takes clients now, or empty.
func (w *worker) address() string {
	if current := w.current.Load(); current != nil {
		return current.clients
	}
	return ""
}

func (w *worker) kill() {
	if current := w.current.Swap(nil); current != nil {
		current.doomed.Store(true)
		current.kill()
	}
}

// files lists the local spill files whose names match a pattern.
func (w *worker) files(pattern string) []string {
	return findFiles(w.directory, pattern)
}

func (w *worker) close() error {
	w.kill()
	return w.log.file.Close()
}
