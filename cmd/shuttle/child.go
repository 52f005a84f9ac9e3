package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
)

// child is a worker in a process of its own, so that its CPU time can be told from the load test's.
type child struct {
	command   *exec.Cmd
	addresses []string
	spill     string
}

func startChild(memory size) (*child, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	spill, err := os.MkdirTemp("", "shuttle-bench-")
	if err != nil {
		return nil, err
	}
	c := &child{spill: spill, command: exec.Command(executable, "serve", "--listen=127.0.0.1:0", "--http=",
		"--log-level=info", "--memory="+strconv.Itoa(int(memory)), "--spill="+spill)}
	log, err := c.command.StderrPipe()
	if err == nil {
		err = c.command.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(spill))
	}
	// A worker's first line says where it listens, or why it does not.
	firstLine, _ := bufio.NewReader(log).ReadBytes('\n')
	var serving struct{ Listen []string }
	if json.Unmarshal(firstLine, &serving) != nil || len(serving.Listen) == 0 {
		return nil, errors.Join(fmt.Errorf("the worker did not start: %s", firstLine), c.stop())
	}
	c.addresses = serving.Listen
	// Its failures reach us through the client; the log is read only so that it never blocks.
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return c, nil
}

func (c *child) stop() error {
	err := c.command.Process.Kill()
	// Having killed it, we know how it ended.
	_ = c.command.Wait()
	return errors.Join(err, os.RemoveAll(c.spill))
}
