package stress

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/internal/workertest"
)

// executable is built as users build it, whatever flags the tests have.
var executable string

func TestMain(m *testing.M) {
	directory, err := os.MkdirTemp("", "shuttle-stress-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(directory) }()
	executable = filepath.Join(directory, "shuttle")
	if output, err := exec.Command("go", "build", "-o", executable, "../../cmd/shuttle").CombinedOutput(); err != nil {
		panic(string(output))
	}
	m.Run()
}

type worker struct {
	t       testing.TB
	command *exec.Cmd
	process procfs.Proc
	spill   string
	serving struct {
		Listen []string
		HTTP   string
	}
}

func startWorker(t testing.TB, openFiles int, arguments ...string) *worker {
	w := &worker{t: t, spill: t.TempDir()}
	w.command = exec.Command("sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$0" "$@"`, openFiles),
		executable, "serve", "--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--spill="+w.spill)
	w.command.Args = append(w.command.Args, arguments...)
	w.command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	log, err := w.command.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, w.command.Start())
	t.Cleanup(w.kill)
	line, _ := bufio.NewReader(log).ReadBytes('\n')
	require.NoError(t, json.Unmarshal(line, &w.serving), "%s", line)
	require.NotEmpty(t, w.serving.Listen, "%s", line)
	go func() { _, _ = io.Copy(io.Discard, log) }()
	w.process, err = procfs.NewProc(w.command.Process.Pid)
	require.NoError(t, err)
	return w
}

func (w *worker) kill() {
	_ = w.command.Process.Kill()
	_ = w.command.Wait()
	require.NoError(w.t, os.RemoveAll(w.spill))
}

func (w *worker) metric(name string) int {
	return workertest.Metric(w.t, w.serving.HTTP, name)
}

func (w *worker) status() procfs.ProcStatus {
	status, err := w.process.NewStatus()
	require.NoError(w.t, err)
	return status
}

func (w *worker) descriptors() int {
	count, err := w.process.FileDescriptorsLen()
	require.NoError(w.t, err)
	return count
}

func (w *worker) cpuSeconds() float64 {
	stat, err := w.process.Stat()
	require.NoError(w.t, err)
	return stat.CPUTime()
}

// spillBytes goes by the disk, not by what the worker believes.
func (w *worker) spillBytes() (bytes int) {
	require.NoError(w.t, filepath.Walk(w.spill, func(_ string, info fs.FileInfo, err error) error {
		// Files go meanwhile.
		if err == nil && !info.IsDir() {
			bytes += int(info.Size())
		}
		return nil
	}))
	return bytes
}

func (w *worker) awaitEmpty() {
	workertest.Await(w.t, "the worker holds nothing", func() bool {
		return w.metric("shuttle_memory_used_bytes")+w.metric("shuttle_connections")+w.spillBytes() == 0
	})
}
