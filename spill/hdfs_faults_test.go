package spill

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

const shortTimeout = 900 * time.Millisecond

func requireFailureInTime(t *testing.T, root string, call func() error) error {
	t.Helper()
	start := time.Now()
	err := call()
	require.ErrorContains(t, err, root)
	require.Less(t, time.Since(start), 2*shortTimeout)
	return err
}

// listenSilently completes connections in the kernel, and never reads or answers.
func listenSilently(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func TestASilentOrAbsentNamenodeIsAnErrorInTime(t *testing.T) {
	listener := listenSilently(t)
	config := HDFSConfig{
		URL:             "hdfs://" + listener.Addr().String() + "/shuttle",
		ConfigDirectory: writeHadoopConfig(t, nil),
		Timeout:         shortTimeout,
	}
	open := func() error {
		_, err := OpenHDFS(config)
		return err
	}
	require.ErrorIs(t, requireFailureInTime(t, config.URL, open), os.ErrDeadlineExceeded)
	require.NoError(t, listener.Close())
	require.ErrorContains(t, requireFailureInTime(t, config.URL, open), "connection refused")
}

func TestASilentNamenodeOfANameserviceIsPassedOver(t *testing.T) {
	active := strings.TrimPrefix(sharedCluster(t).URL, "hdfs://127.0.0.1")
	root := connectHDFS(t, HDFSConfig{
		URL: "hdfs://pair/tmp",
		ConfigDirectory: writeHadoopConfig(t, map[string]string{
			"dfs.nameservices":      "pair",
			"dfs.ha.namenodes.pair": "a,b",
			// The library sorts the addresses, and digits come first.
			"dfs.namenode.rpc-address.pair.a": listenSilently(t).Addr().String(),
			"dfs.namenode.rpc-address.pair.b": "localhost" + active,
		}),
		Timeout: 2 * shortTimeout,
	})
	require.True(t, statHDFS(t, root, ".").IsDir())
}

// lossyProxy forwards to an address, and drops what clients send while it is deaf.
type lossyProxy struct {
	address string
	deaf    atomic.Bool
}

func startLossyProxy(t *testing.T, target string) *lossyProxy {
	listener := listenSilently(t)
	proxy := &lossyProxy{address: listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go proxy.forward(t.Context(), client, target)
		}
	}()
	return proxy
}

func (p *lossyProxy) forward(lifetime context.Context, client net.Conn, target string) {
	defer func() { _ = client.Close() }()
	server, err := (&net.Dialer{}).DialContext(lifetime, "tcp", target)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	go func() { _, _ = io.Copy(client, server) }()
	buffer := make([]byte, 4096)
	for err == nil {
		var count int
		if count, err = client.Read(buffer); err == nil && !p.deaf.Load() {
			_, err = server.Write(buffer[:count])
		}
	}
}

func TestCallsToANamenodeThatFallsSilentAllEndInTimeAndThenRecover(t *testing.T) {
	config := sharedConfig(t)
	namenode := strings.TrimPrefix(sharedCluster(t).URL, "hdfs://")
	proxy := startLossyProxy(t, namenode)
	config.URL = strings.Replace(config.URL, namenode, proxy.address, 1)
	config.Timeout = shortTimeout
	root := connectHDFS(t, config)

	proxy.deaf.Store(true)
	start := time.Now()
	failures := make(chan error)
	for range 10 {
		go func() { failures <- putFile(root, "file", nil) }()
	}
	for range 10 {
		require.ErrorContains(t, <-failures, config.URL)
	}
	require.Less(t, time.Since(start), 2*shortTimeout)

	proxy.deaf.Store(false)
	require.NoError(t, putFile(root, "file", nil))
}

func TestHDFSWorksAgainAsSoonAsItsNamenodeDoes(t *testing.T) {
	cluster := sharedCluster(t)
	root := prepareHDFS(t, sharedConfig(t))
	require.NoError(t, putFile(root, "before", []byte("rows")))
	input := openFile(t, root, "before")

	cluster.StopNamenode(t)
	err := putFile(root, "during", nil)
	cluster.StartNamenode(t)
	require.ErrorContains(t, err, "connection refused")
	require.ErrorContains(t, err, root.String())
	requireRange(t, input, []byte("rows"), 0, 4)
	require.NoError(t, putFile(root, "after", []byte("rows")))
}

func TestEachDatanodeCanDieInTheMiddleOfARead(t *testing.T) {
	cluster := sharedCluster(t)
	root := connectHDFS(t, sharedConfig(t))
	// Each third is more than the sockets hold.
	const third = 16 << 20
	content := randomContent(1, 3*third)
	require.NoError(t, putFile(root, "file", content))
	input := openFile(t, root, "file")
	requireRange(t, input, content, 0, 1000)
	for datanode := range 3 {
		func() {
			cluster.StopDatanode(t, datanode)
			defer cluster.StartDatanode(t, datanode)
			requireRange(t, input, content, 1000+datanode*third, third-1000)
		}()
	}
}

func TestADatanodeThatDiesFailsItsWriteButNoLaterOne(t *testing.T) {
	cluster := sharedCluster(t)
	root := connectHDFS(t, sharedConfig(t))
	content := randomContent(1, 2<<20)
	output, err := root.Create("interrupted")
	require.NoError(t, err)
	_, err = output.Write(content)
	require.NoError(t, err)

	cluster.StopDatanode(t, 0)
	defer cluster.StartDatanode(t, 0)
	_, err = output.Write(content)
	require.ErrorIs(t, err, hdfs.ErrWritePipelineFailed)
	require.ErrorContains(t, output.Close(), root.String())
	require.NoError(t, root.Remove("interrupted"))

	// Every set of three datanodes has the dead one in it.
	files := make([]*File, 4)
	var writers errgroup.Group
	for segment := range files {
		writers.Go(func() (err error) {
			files[segment], err = spillContent(root, segment, content)
			return err
		})
	}
	require.NoError(t, writers.Wait())
	for _, file := range files {
		requireSpilled(t, root, file, content)
		require.Equal(t, 3, statHDFS(t, root, file.Name()).Replication())
	}
}

func TestSilentDatanodesAreAnErrorInTime(t *testing.T) {
	config := sharedConfig(t)
	require.NoError(t, putFile(connectHDFS(t, config), "file", []byte("rows")))
	config.Timeout = shortTimeout
	root := connectHDFS(t, config)
	silent := listenSilently(t).Addr().String()
	redirectDatanodes(t, root, silent)

	input := openFile(t, root, "file")
	err := requireFailureInTime(t, root.String(), func() error {
		_, err := input.ReadAt(make([]byte, 4), 0)
		return err
	})
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	err = requireFailureInTime(t, root.String(), func() error { return putFile(root, "new", []byte("rows")) })
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
}

// redirectDatanodes gives the current link a client that finds every datanode at one address.
func redirectDatanodes(t *testing.T, root *HDFS, address string) {
	dial := dialer(t.Context(), shortTimeout/stallsPerTimeout, new(atomic.Int64))
	options := root.namenodes.options
	options.DatanodeDialFunc = func(lifetime context.Context, network, _ string) (net.Conn, error) {
		return dial(lifetime, network, address)
	}
	client, err := hdfs.NewClient(options)
	require.NoError(t, err)
	require.NoError(t, root.namenodes.current.client.Close())
	root.namenodes.current.client = client
}

func TestAFullQuotaIsAClearErrorAndLeavesNoFile(t *testing.T) {
	root := prepareHDFS(t, sharedConfig(t))
	sharedCluster(t).SetSpaceQuota(t, root.path("."), 4*smallBlockBytes)
	_, err := spillContent(root, 1, randomContent(1, 3*smallBlockBytes))
	require.ErrorContains(t, err, fmt.Sprintf("quota of %s is exceeded", root.path(".")))
	require.ErrorContains(t, err, root.String())
	require.Empty(t, listNames(t, root, "."))

	sharedCluster(t).SetSpaceQuota(t, root.path("."), 1)
	require.ErrorContains(t, root.Prepare(), "failed a trial write and read")
	require.Empty(t, listNames(t, root, "."))
}

func TestABlockWithBadChecksumsIsDamageAndItsReadsLeaveFewSocketsOpen(t *testing.T) {
	const oddBytes = 70_001
	root := connectHDFS(t, sharedConfig(t))
	require.NoError(t, putFile(root, "file", randomContent(1, oddBytes)))
	replicas := sharedCluster(t).BlockFiles(t, oddBytes)
	require.NotEmpty(t, replicas)
	for _, path := range replicas {
		require.NoError(t, os.WriteFile(path, randomContent(2, oddBytes), 0o600))
	}
	for range 4 * maxStraySockets {
		input, err := root.Open("file")
		require.NoError(t, err)
		require.ErrorIs(t, ReadFull(input, make([]byte, 1000), 0), ErrDamaged)
		require.NoError(t, input.Close())
	}
	require.Less(t, root.namenodes.current.sockets.Load(), int64(2*maxStraySockets))
}

func TestAPacketThatMakesTheHDFSClientPanicIsAnError(t *testing.T) {
	broken := new(link)
	// This is what the library does with a packet whose length has its top bit flipped.
	err := broken.run(time.Now().Add(time.Minute), func() error {
		new(bytes.Buffer).Grow(-1)
		return nil
	})
	require.ErrorContains(t, err, "failed on an answer")
	require.True(t, broken.failed.Load())
}
