package main

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// foreignSettings start the names of variables that could lead a child to the user's own cluster.
var foreignSettings = []string{"SHUTTLE_", "HADOOP_", "SPARK_", "FLINK_"}

// process is a child. It has a process group of its own, so that Ctrl-C reaches only this program.
type process struct {
	command *exec.Cmd
	// exited is closed once the process has ended and its output has been copied.
	exited chan struct{}
}

// startProcess adds the command's own variables to the environment.
func startProcess(command *exec.Cmd) (*process, error) {
	command.Env = append(slices.DeleteFunc(os.Environ(), isForeignSetting), command.Env...)
	command.SysProcAttr = childAttributes()
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &process{command: command, exited: make(chan struct{})}
	go func() {
		// The state says how it ended.
		_ = command.Wait()
		close(p.exited)
	}()
	return p, nil
}

func isForeignSetting(variable string) bool {
	return slices.ContainsFunc(foreignSettings, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
}

// signal says whether the process was there to get it.
func (p *process) signal(signal syscall.Signal) bool {
	return p.command.Process.Signal(signal) == nil
}

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.exited
}

// freeze stops the process for a while, and says whether it did.
func (p *process) freeze(ctx context.Context, length time.Duration) bool {
	if !p.signal(syscall.SIGSTOP) {
		return false
	}
	sleep(ctx, length)
	return p.signal(syscall.SIGCONT)
}

// state waits for the process to end.
func (p *process) state() *os.ProcessState {
	<-p.exited
	return p.command.ProcessState
}
