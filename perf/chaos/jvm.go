package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	// hangLimit is far above what any step takes on a busy machine.
	hangLimit = 3 * time.Minute
	// dumpTime lets a JVM print its threads.
	dumpTime = 2 * time.Second
)

// jvmFlags suit short work on few cores, and keep the JVM's own messages off standard output.
var jvmFlags = []string{
	"-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=240m", "-XX:+UseSerialGC", "-XX:-UsePerfData",
	"-XX:+DisplayVMOutputToStderr", "-Xlog:disable", "-Xlog:all=warning:stderr",
}

// jvm is a child that answers each line of its input with one line: "ok" and a result, or "error" and
// a reason. It takes one question at a time.
type jvm struct {
	*process
	name    string
	input   io.Writer
	answers chan string
}

// refusal is an answer of "error". The JVM can go on after it.
type refusal string

func (r refusal) Error() string {
	return string(r)
}

func startJVM(place place, name string, environment []string, arguments ...string) (*jvm, error) {
	directory := filepath.Join(place.data, name)
	if err := os.Mkdir(directory, 0o700); err != nil {
		return nil, err
	}
	log, err := place.openLog(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()

	command := exec.Command("java", "-Djava.io.tmpdir="+directory)
	command.Args = append(append(command.Args, jvmFlags...), arguments...)
	command.Dir, command.Env, command.Stderr = directory, environment, log
	j := &jvm{name: name, answers: make(chan string, 1)}
	if j.input, err = command.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if j.process, err = startProcess(command); err != nil {
		return nil, err
	}
	go func() {
		defer close(j.answers)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			j.answers <- lines.Text()
		}
	}()
	return j, nil
}

func (j *jvm) ask(ctx context.Context, words ...any) (string, error) {
	question := strings.TrimSpace(fmt.Sprintln(words...))
	// If the JVM has ended, the missing answer says so.
	_, _ = fmt.Fprintln(j.input, question)
	answer, err := j.readLine(ctx, fmt.Sprintf("%q", question))
	if err != nil {
		return "", err
	}
	if result, ok := strings.CutPrefix(answer, "ok"); ok {
		return strings.TrimSpace(result), nil
	}
	return "", refusal(strings.TrimPrefix(answer, "error "))
}

func (j *jvm) readLine(ctx context.Context, task string) (string, error) {
	select {
	case line, ok := <-j.answers:
		if !ok {
			j.kill()
			return "", fmt.Errorf("%s ended during %s (%v)", j.name, task, j.state())
		}
		return line, nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case <-time.After(hangLimit):
		j.signal(syscall.SIGQUIT)
		sleep(ctx, dumpTime)
		return "", fmt.Errorf("%w: %s did not finish %s in %v. Its log has its threads", errHang, j.name, task, hangLimit)
	}
}

// classPath reads the class path in an argument file. Its other flags and its main class are not wanted here.
func classPath(argumentFile string) (string, error) {
	text, err := os.ReadFile(argumentFile)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(text)) {
		if quoted, ok := strings.CutPrefix(line, "-cp "); ok {
			return strings.Trim(quoted, "\"\r\n"), nil
		}
	}
	return "", errors.New(argumentFile + " has no line that starts with -cp")
}
