// Package hdfstest runs a real HDFS for tests: the program in perf/hdfs, in a process of its own.
//
// A [Cluster] is safe for concurrent use. It ends with the test process, however that ends.
package hdfstest

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const answerTimeout = 2 * time.Minute

// Options describe a cluster. The zero value has one namenode and one datanode.
type Options struct {
	// Datanodes also sets the default replication, up to 3.
	Datanodes int
	// HA starts two namenodes under one nameservice.
	HA       bool
	Kerberos bool
	// Optimized leaves the JVM's optimizing compiler on: a slower start, for a fair benchmark.
	Optimized bool
}

// Cluster is a running HDFS, in which anyone may write under /tmp. The system user is its superuser.
type Cluster struct {
	// URL has no path.
	URL             string `json:"url"`
	ConfigDirectory string `json:"config_directory"`

	// With Kerberos, the keytab holds two ordinary users.
	Krb5Config      string `json:"krb5_config"`
	Keytab          string `json:"keytab"`
	Principal       string `json:"principal"`
	ReaderPrincipal string `json:"reader_principal"`

	directory string
	process   *exec.Cmd

	mutex   sync.Mutex
	input   io.Writer
	answers *bufio.Reader
}

// Start runs a cluster until the test ends.
func Start(t testing.TB, options Options) *Cluster {
	t.Helper()
	cluster, err := Launch(options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, cluster.Close()) })
	return cluster
}

// Launch runs a cluster until Close, so that tests can share it.
func Launch(options Options) (*Cluster, error) {
	arguments, err := build()
	if err != nil {
		return nil, err
	}
	directory, err := os.MkdirTemp("", "shuttle-hdfs-")
	if err != nil {
		return nil, err
	}
	cluster := &Cluster{directory: directory, process: options.command(arguments, directory)}
	if err := cluster.start(); err != nil {
		return nil, errors.Join(fmt.Errorf("starting HDFS: %w", err), cluster.Close())
	}
	return cluster, nil
}

func (o Options) command(argumentFile, directory string) *exec.Cmd {
	// The data goes under the temporary directory, which a killed JVM cannot clear.
	command := exec.Command("java", "-Djava.io.tmpdir="+directory, "-XX:-UsePerfData")
	if !o.Optimized {
		command.Args = append(command.Args, "-XX:TieredStopAtLevel=1")
	}
	command.Args = append(command.Args,
		"@"+argumentFile,
		"--datanodes="+strconv.Itoa(max(o.Datanodes, 1)),
		"--ha="+strconv.FormatBool(o.HA),
		"--kerberos="+strconv.FormatBool(o.Kerberos),
	)
	command.Stderr = os.Stderr
	return command
}

func (c *Cluster) start() (err error) {
	if c.input, err = c.process.StdinPipe(); err != nil {
		return err
	}
	output, err := c.process.StdoutPipe()
	if err != nil {
		return err
	}
	c.answers = bufio.NewReader(output)
	if err := c.process.Start(); err != nil {
		return err
	}
	ready, err := c.readLine()
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(ready), c)
}

func (c *Cluster) readLine() (string, error) {
	watchdog := time.AfterFunc(answerTimeout, func() { _ = c.process.Process.Kill() })
	defer watchdog.Stop()
	line, err := c.answers.ReadString('\n')
	if err != nil {
		return "", fmt.Errorf("the cluster exited, or gave no answer in %v: %w", answerTimeout, err)
	}
	return line, nil
}

// BlockFiles finds the replicas of the blocks that have so many bytes.
func (c *Cluster) BlockFiles(t testing.TB, bytes int64) (paths []string) {
	t.Helper()
	require.NoError(t, filepath.Walk(c.directory, func(path string, info os.FileInfo, err error) error {
		// Other blocks come and go meanwhile.
		if err == nil && info.Size() == bytes && strings.HasPrefix(info.Name(), "blk_") && filepath.Ext(path) == "" {
			paths = append(paths, path)
		}
		return nil
	}))
	return paths
}

// Close ends the cluster, and removes its data.
func (c *Cluster) Close() error {
	if c.process.Process != nil {
		// The data is not wanted, so neither is an orderly shutdown.
		_ = c.process.Process.Kill()
		_ = c.process.Wait()
	}
	return os.RemoveAll(c.directory)
}
