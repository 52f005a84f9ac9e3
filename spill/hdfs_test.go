package spill

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path"
	"sync"
	"testing"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/internal/hdfstest"
)

// smallBlockBytes is the least that a namenode allows, so that small files have several blocks.
const smallBlockBytes = 1 << 20

// shared is started by the first test that needs it. A test that stops a node starts it again.
var shared struct {
	once    sync.Once
	cluster *hdfstest.Cluster
	err     error
}

func TestMain(m *testing.M) {
	code := m.Run()
	if shared.cluster != nil {
		if err := shared.cluster.Close(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

func sharedCluster(t *testing.T) *hdfstest.Cluster {
	shared.once.Do(func() { shared.cluster, shared.err = hdfstest.Launch(hdfstest.Options{Datanodes: 3}) })
	require.NoError(t, shared.err)
	return shared.cluster
}

func sharedConfig(t *testing.T) HDFSConfig {
	return configFor(sharedCluster(t))
}

// configFor names a new root, for an ordinary user.
func configFor(cluster *hdfstest.Cluster) HDFSConfig {
	return HDFSConfig{URL: cluster.URL + "/tmp/" + rand.Text(), ConfigDirectory: cluster.ConfigDirectory, User: "worker"}
}

func connectHDFS(t testing.TB, config HDFSConfig) *HDFS {
	t.Helper()
	root, err := OpenHDFS(config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, root.Close()) })
	return root
}

func prepareHDFS(t testing.TB, config HDFSConfig) *HDFS {
	t.Helper()
	root := connectHDFS(t, config)
	root.blockBytes = smallBlockBytes
	require.NoError(t, root.Prepare())
	return root
}

func withClient(t testing.TB, root *HDFS, use func(*hdfs.Client) error) {
	t.Helper()
	require.NoError(t, root.call("test", ".", func(link *link) error { return use(link.client) }))
}

func statHDFS(t *testing.T, root *HDFS, name string) *hdfs.FileInfo {
	t.Helper()
	var info fs.FileInfo
	withClient(t, root, func(client *hdfs.Client) (err error) {
		info, err = client.Stat(root.path(name))
		return err
	})
	return info.(*hdfs.FileInfo)
}

func requireOnlyNamesGiveAccess(t *testing.T, worker *HDFS, otherUser HDFSConfig) {
	require.NoError(t, putFile(worker, "secret/deeper/file", []byte("rows")))
	other := connectHDFS(t, otherUser)
	_, err := other.List(".")
	require.ErrorIs(t, err, fs.ErrPermission)
	for _, err := range []error{
		other.Prepare(),
		putFile(other, "planted", nil),
		putFile(other, "secret/planted", nil),
		other.Remove("secret/deeper/file"),
		other.Rename("secret/deeper/file", "secret/moved"),
		other.Touch("secret/deeper/file"),
	} {
		require.ErrorIs(t, err, fs.ErrPermission)
	}

	otherUser.URL += "/secret"
	application := connectHDFS(t, otherUser)
	require.Equal(t, []string{"deeper"}, listNames(t, application, "."))
	requireContent(t, application, "deeper/file", []byte("rows"))
}

func TestAnotherHDFSUserReadsOnlyWhatItCanName(t *testing.T) {
	config := sharedConfig(t)
	worker := prepareHDFS(t, config)
	config.User = "engine"
	requireOnlyNamesGiveAccess(t, worker, config)
	modes := map[string]fs.FileMode{".": 0o711, "secret": 0o755, "secret/deeper": 0o755, "secret/deeper/file": 0o644}
	for name, mode := range modes {
		require.Equal(t, mode, statHDFS(t, worker, name).Mode().Perm(), name)
	}
}

func TestOnlyPrepareAndCreateMakeTheHDFSRoot(t *testing.T) {
	root := connectHDFS(t, sharedConfig(t))
	_, err := root.List(".")
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.NoError(t, root.Prepare())
	require.Empty(t, listNames(t, root, "."))

	require.NoError(t, root.Remove("."))
	require.NoError(t, putFile(root, "secret/file", nil))
	require.EqualValues(t, 0o711, statHDFS(t, root, ".").Mode().Perm())
}

func TestPrepareClosesAnEmptyRootAndRefusesOneThatIsInUse(t *testing.T) {
	t.Setenv("HADOOP_USER_NAME", "")
	config := sharedConfig(t)
	owner := prepareHDFS(t, config)
	open := func(client *hdfs.Client) error { return client.Chmod(owner.path("."), 0o777) }
	config.User = "stranger"
	stranger := connectHDFS(t, config)
	config.User = ""
	superuser := connectHDFS(t, config)

	withClient(t, owner, open)
	require.ErrorContains(t, stranger.Prepare(), "belongs to worker and has mode 777")
	require.NoError(t, superuser.Prepare(), "it is empty")
	require.EqualValues(t, 0o711, statHDFS(t, owner, ".").Mode().Perm())

	withClient(t, owner, open)
	require.NoError(t, putFile(owner, "file", nil))
	require.ErrorContains(t, superuser.Prepare(), "belongs to worker and has mode 777")
	require.ErrorContains(t, owner.Prepare(), "name a new directory below it")
	require.EqualValues(t, 0o777, statHDFS(t, owner, ".").Mode().Perm())
}

func TestTheEnvironmentSuppliesTheNamenodeAndUser(t *testing.T) {
	cluster := sharedCluster(t)
	t.Setenv("HADOOP_CONF_DIR", cluster.ConfigDirectory)
	t.Setenv("HADOOP_USER_NAME", "named")
	directory := path.Join("/tmp", rand.Text(), "shuttle")
	root := prepareHDFS(t, HDFSConfig{URL: "hdfs://" + directory + "/", Replication: 2})
	require.Equal(t, cluster.URL+directory, root.String())
	require.NoError(t, putFile(root, "file", []byte{1}))
	require.Equal(t, "named", statHDFS(t, root, "file").Owner())
	require.Equal(t, 2, statHDFS(t, root, "file").Replication())
}

// The library's own Seek returns the second block's bytes here.
func TestAJumpBackToAnEarlierHDFSBlockReadsThatBlock(t *testing.T) {
	root := prepareHDFS(t, sharedConfig(t))
	content := randomContent(1, 2*smallBlockBytes+5000)
	require.NoError(t, putFile(root, "file", content))
	input := openFile(t, root, "file")
	for _, offset := range []int{smallBlockBytes, 2000, len(content) - 1000, 5000, 0} {
		requireRange(t, input, content, offset, 1000)
	}
}

func TestAnHDFSFileMayEndOnABlockEdge(t *testing.T) {
	root := prepareHDFS(t, sharedConfig(t))
	content := randomContent(1, 2*smallBlockBytes)
	require.NoError(t, putFile(root, "file", content))
	requireContent(t, root, "file", content)
}

func TestAClosedHDFSRefusesCalls(t *testing.T) {
	root := prepareHDFS(t, sharedConfig(t))
	require.NoError(t, root.Close())
	_, err := root.List(".")
	require.ErrorIs(t, err, fs.ErrClosed)
}

func TestHDFSSurvivesFailovers(t *testing.T) {
	skipUnlessFullSize(t)
	cluster := hdfstest.Start(t, hdfstest.Options{HA: true})
	root := prepareHDFS(t, configFor(cluster))
	content := randomContent(1, 2*smallBlockBytes)
	output, err := root.Create("open")
	require.NoError(t, err)
	_, err = output.Write(content[:1000])
	require.NoError(t, err)

	cluster.FailOver(t)
	_, err = output.Write(content[1000:])
	// For 5 seconds the library shuns a namenode that was the standby when it connected. An open file
	// then fails, and the worker writes it again from memory.
	if err = cmp.Or(err, output.Close()); err != nil {
		require.ErrorContains(t, err, "no available namenodes")
		require.NoError(t, root.Remove("open"))
		require.NoError(t, putFile(root, "open", content))
	}
	requireContent(t, root, "open", content)

	// This write begins while there is no active namenode.
	cluster.StopNamenode(t)
	written := make(chan error, 1)
	go func() { written <- putFile(root, "during", content) }()
	require.Never(t, func() bool { return len(written) > 0 }, 100*time.Millisecond, 10*time.Millisecond)
	cluster.FailOver(t)
	require.NoError(t, <-written)
	requireContent(t, root, "during", content)
}

func TestHDFSWithKerberos(t *testing.T) {
	skipUnlessFullSize(t)
	cluster := hdfstest.Start(t, hdfstest.Options{Kerberos: true})
	config := configFor(cluster)
	config.Krb5Config, config.Keytab, config.Principal = cluster.Krb5Config, cluster.Keytab, cluster.Principal
	worker := prepareHDFS(t, config)
	require.Equal(t, "shuttle", statHDFS(t, worker, ".").Owner())
	config.Principal = cluster.ReaderPrincipal
	requireOnlyNamesGiveAccess(t, worker, config)
	checkReads(t, worker)

	cluster.StopNamenode(t)
	cluster.StartNamenode(t)
	require.NoError(t, putFile(worker, "after", []byte{1}))

	config.Principal = "nobody"
	_, err := OpenHDFS(config)
	require.ErrorContains(t, err, "logging in to Kerberos")
}

func skipUnlessFullSize(t *testing.T) {
	if os.Getenv("SHUTTLE_FULL_SIZE") == "" {
		t.Skip("make test-all runs this")
	}
}
