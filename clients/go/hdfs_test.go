package client_test

import (
	"fmt"
	"path"
	"testing"

	"github.com/stretchr/testify/require"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/internal/hdfstest"
	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/server"
	"github.com/shuttle-rss/shuttle/spill"
)

// onHDFS is a test's own root on the shared cluster. Workers and readers are different HDFS users.
type onHDFS struct {
	t       *testing.T
	cluster *hdfstest.Cluster
	url     string
}

func (h onHDFS) worker(memoryBytes int) *testWorker {
	return startWorker(h.t, server.Config{
		MemoryBytes: memoryBytes,
		Spill:       []string{h.url},
		HDFS:        spill.HDFSConfig{User: "shuttle", Replication: 2},
	})
}

func (h onHDFS) client(config client.Config, workers ...string) testClient {
	config.HDFS.User = "spark"
	config.DisableCompression = true
	return startClient(h.t, config, workers...)
}

func (h onHDFS) root() *spill.HDFS {
	root, err := spill.OpenHDFS(spill.HDFSConfig{URL: h.url, User: "shuttle"})
	require.NoError(h.t, err)
	h.t.Cleanup(func() { require.NoError(h.t, root.Close()) })
	return root
}

func TestHDFS(t *testing.T) {
	cluster := hdfstest.Start(t, hdfstest.Options{Datanodes: 3})
	for index, test := range []struct {
		name string
		run  func(*testing.T, onHDFS)
	}{
		{"spilled bytes bypass the worker, and go when the application ends", spilledBytesBypassTheWorker},
		{"a read needs no worker, even if it drains midway", aReadNeedsNoWorker},
		{"a reader that cannot use HDFS goes through any worker", aReaderWithoutHDFSGoesThroughAnyWorker},
		{"a user who guesses inodes gets no records", aUserWhoGuessesInodesGetsNoRecords},
		{"a damaged file is lost data", aDamagedFileIsLostData},
		{"a datanode that dies during spills loses nothing", aDyingDatanodeLosesNothing},
		{"a namenode outage holds writers up and loses nothing", aNamenodeOutageLosesNothing},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.run(t, onHDFS{t: t, cluster: cluster, url: fmt.Sprintf("%s/tmp/root-%d", cluster.URL, index)})
		})
	}
}

func spilledBytesBypassTheWorker(t *testing.T, h onHDFS) {
	worker := h.worker(smallMemory)
	application := h.client(client.Config{}, worker.address())
	job := newJob(t, application.shuffle(0), 1)
	job.runMaps(32, 4, 1000, 20_000)
	require.Greater(t, worker.metric("spilled_bytes_total"), 9*smallMemory-smallMemory/2)
	require.NoError(t, job.read(job.winners, nil))
	require.Less(t, worker.metric("fetched_bytes_total"), smallMemory)

	root := h.root()
	require.NoError(t, application.Close())
	workertest.Await(t, "the application's directory is removed", func() bool {
		infos, err := root.List(".")
		return err == nil && len(infos) == 1 && infos[0].Name == "workers"
	})
}

func aReadNeedsNoWorker(t *testing.T, h onHDFS) {
	worker := h.worker(1 << 30)
	application := h.client(client.Config{}, worker.address())
	plain, keyed := newJob(t, application.shuffle(0), 1), newKeyedJob(t, application.shuffle(1))
	plain.runMaps(3, 2, 1000, 20_000)
	keyed.runMaps(4, 2, 20_000, keyOfUpTo(400))
	require.NoError(t, keyed.read(keyed.winners, func() {
		require.NoError(t, plain.read(plain.winners, worker.drain))
	}))
	require.Zero(t, keyed.rawBytes)

	config := client.Config{Workers: worker.Addresses(), HDFS: spill.HDFSConfig{User: "spark"}}
	stranger := join(t, config, application.Token())
	var err error
	keyed.shuffle, err = stranger.OpenShuffle(keyed.shuffle.Placement())
	require.NoError(t, err)
	require.NoError(t, keyed.read(keyed.winners, nil))
}

func aReaderWithoutHDFSGoesThroughAnyWorker(t *testing.T, h onHDFS) {
	home, other := h.worker(smallMemory), h.worker(256<<20)
	config := client.Config{HDFS: spill.HDFSConfig{Keytab: "/no/such/keytab", Principal: "nobody"}}
	job := newJob(t, h.client(config, home.address(), other.address()).shuffle(0), 1)
	job.runMaps(1, 1, 500, 20_000)
	require.NoError(t, home.Drain(t.Context()))
	require.NoError(t, job.read(job.winners, nil))
	require.Equal(t, home.metric("pushed_bytes_total"), home.metric("fetched_bytes_total"))

	home.stop()
	require.NoError(t, job.read(job.winners, nil))
	workertest.Await(t, "a further reader is served from the cache", func() bool {
		misses := other.metric("cache_misses_total")
		require.NoError(t, job.read(job.winners, nil))
		return other.metric("cache_misses_total") == misses
	})
}

// HDFS numbers inodes in order, and opens a file by its number without asking to list its parents.
func aUserWhoGuessesInodesGetsNoRecords(t *testing.T, h onHDFS) {
	const firstInode, record = 16385, "a private record"
	worker := h.worker(smallMemory)
	writer := h.client(client.Config{}, worker.address()).shuffle(0).NewWriter(t.Context(), client.Attempt{})
	require.NoError(t, writer.Write(0, []byte(record)))
	_, err := writer.Close()
	require.NoError(t, err)
	require.NoError(t, worker.Drain(t.Context()))

	inodes, err := spill.OpenHDFS(spill.HDFSConfig{URL: h.cluster.URL + "/.reserved/.inodes", User: "stranger"})
	require.NoError(t, err)
	defer func() { require.NoError(t, inodes.Close()) }()
	found := 0
	for number := range 300 {
		if input, err := inodes.Open(fmt.Sprint(firstInode + number)); err == nil {
			content := make([]byte, worker.metric("spilled_bytes_total"))
			if spill.ReadFull(input, content, 0) == nil {
				found++
				require.NotContains(t, string(content), record)
			}
			require.NoError(t, input.Close())
		}
	}
	require.Positive(t, found)
}

func aDamagedFileIsLostData(t *testing.T, h onHDFS) {
	worker := h.worker(smallMemory)
	application := h.client(client.Config{}, worker.address())
	job := newJob(t, application.shuffle(0), 1)
	job.runMaps(1, 1, 200, 20_000)
	require.NoError(t, worker.Drain(t.Context()))

	root, directory := h.root(), path.Join(application.Token().Directory(), "0000000000000000")
	infos, err := root.List(directory)
	require.NoError(t, err)
	name, content := path.Join(directory, infos[0].Name), make([]byte, infos[0].Size)
	input, err := root.Open(name)
	require.NoError(t, err)
	require.NoError(t, spill.ReadFull(input, content, 0))
	require.NoError(t, input.Close())
	content[len(content)/2] ^= 1
	require.NoError(t, root.Remove(name))
	output, err := root.Create(name)
	require.NoError(t, err)
	_, err = output.Write(content)
	require.NoError(t, err)
	require.NoError(t, output.Close())

	err = job.read(job.winners, nil)
	require.ErrorIs(t, err, client.ErrLost)
	require.NotContains(t, err.Error(), application.Token().Directory())
}

// disturb runs maps that spill all the time, and a fault once some have.
func disturb(t *testing.T, h onHDFS, fault func(*testWorker)) {
	worker := h.worker(smallMemory)
	job := newJob(t, h.client(client.Config{}, worker.address()).shuffle(0), 1)
	written := make(chan struct{})
	go func() {
		defer close(written)
		job.runMaps(12, 2, 1000, 20_000)
	}()
	workertest.Await(t, "spilling has begun", func() bool { return worker.metric("spilled_bytes_total") > 0 })
	fault(worker)
	<-written
	require.NoError(t, job.read(job.winners, nil))
}

func aDyingDatanodeLosesNothing(t *testing.T, h onHDFS) {
	defer h.cluster.StartDatanode(t, 0)
	disturb(t, h, func(*testWorker) { h.cluster.StopDatanode(t, 0) })
}

func aNamenodeOutageLosesNothing(t *testing.T, h onHDFS) {
	disturb(t, h, func(worker *testWorker) {
		h.cluster.StopNamenode(t)
		workertest.Await(t, "a spill fails", func() bool { return worker.metric("spill_errors_total") > 0 })
		h.cluster.StartNamenode(t)
	})
}
