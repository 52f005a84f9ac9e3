package hdfstest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// StopDatanode cuts a datanode off in the middle of its transfers. The namenode goes on listing it.
// Numbers start at 0.
func (c *Cluster) StopDatanode(t testing.TB, number int) {
	t.Helper()
	c.run(t, "stop-datanode", number)
}

// StartDatanode brings a stopped datanode back, with its blocks.
func (c *Cluster) StartDatanode(t testing.TB, number int) {
	t.Helper()
	c.run(t, "start-datanode", number)
}

// StopNamenode stops the active namenode.
func (c *Cluster) StopNamenode(t testing.TB) {
	t.Helper()
	c.run(t, "stop-namenode")
}

// StartNamenode brings the stopped namenode back.
func (c *Cluster) StartNamenode(t testing.TB) {
	t.Helper()
	c.run(t, "start-namenode")
}

// FailOver makes the other namenode of an HA cluster the active one.
func (c *Cluster) FailOver(t testing.TB) {
	t.Helper()
	c.run(t, "fail-over")
}

// SetSpaceQuota limits the space of a directory that exists. Replicas count, and an open file
// counts as a whole block.
func (c *Cluster) SetSpaceQuota(t testing.TB, path string, bytes int64) {
	t.Helper()
	c.run(t, "quota", path, bytes)
}

// Load is a set of files for several writers to write at once.
type Load struct {
	Writers, FilesPerWriter, FileBytes, Replication int
}

// WriteWithJava writes a load into a directory through Hadoop's own client, and times it.
func (c *Cluster) WriteWithJava(t testing.TB, path string, load Load) time.Duration {
	t.Helper()
	nanoseconds := c.run(t, "write", path, load.Writers, load.FilesPerWriter, load.FileBytes, load.Replication)
	elapsed, err := time.ParseDuration(nanoseconds + "ns")
	require.NoError(t, err)
	return elapsed
}

func (c *Cluster) run(t testing.TB, words ...any) string {
	t.Helper()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	_, err := fmt.Fprintln(c.input, words...)
	require.NoError(t, err)
	answer, err := c.readLine()
	require.NoError(t, err)
	result, succeeded := strings.CutPrefix(answer, "ok")
	require.True(t, succeeded, "%v: %s", words, answer)
	return strings.TrimSpace(result)
}
