//go:build external

// These tests hold the deploy files and the archives against real tools. make/package.mk runs them.
package deploy_test

import (
	"bufio"
	"encoding/json"
	"io"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

type worker struct {
	command *exec.Cmd
	Listen  []string
	HTTP    string
}

// startWorker runs a "shuttle serve" command.
func startWorker(t *testing.T, command *exec.Cmd) *worker {
	log, err := command.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	started := &worker{command: command}
	line, _ := bufio.NewReader(log).ReadBytes('\n')
	require.NoError(t, json.Unmarshal(line, started), "%s", line)
	require.NotEmpty(t, started.Listen, "%s", line)
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return started
}

func (w *worker) stop(t *testing.T) {
	require.NoError(t, w.command.Process.Signal(syscall.SIGTERM))
	require.NoError(t, w.command.Wait())
}
