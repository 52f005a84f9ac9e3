package spill

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/shuttle-rss/shuttle/protocol"
)

func TestEveryFileSystemPassesOneSuite(t *testing.T) {
	kinds := map[string]func(*testing.T) FileSystem{
		"local":  func(t *testing.T) FileSystem { return newLocalRoot(t) },
		"hdfs":   func(t *testing.T) FileSystem { return prepareHDFS(t, sharedConfig(t)) },
		"faulty": func(t *testing.T) FileSystem { return &faultyFileSystem{FileSystem: newLocalRoot(t)} },
	}
	checks := map[string]func(*testing.T, FileSystem){
		"reads at any offset":        checkReads,
		"reads at the end":           checkEndOfFile,
		"missing names":              checkMissingNames,
		"create is exclusive":        checkCreateIsExclusive,
		"rename replaces":            checkRenameReplaces,
		"directories":                checkDirectories,
		"touch":                      checkTouch,
		"parallel spill files":       checkParallelSpillFiles,
		"a fault leaves no part":     checkFaults,
		"closed files refuse access": checkClosedFiles,
	}
	for kind, open := range kinds {
		for name, check := range checks {
			t.Run(kind+"/"+name, func(t *testing.T) { check(t, open(t)) })
		}
	}
}

func checkReads(t *testing.T, fileSystem FileSystem) {
	content := randomContent(1, 3<<20+12345)
	require.NoError(t, putFile(fileSystem, "file", content))
	input := openFile(t, fileSystem, "file")
	random := rand.New(rand.NewPCG(1, 2))
	offset := 0
	for range 200 {
		length := 1 + random.IntN(1<<random.IntN(19))
		nearBlockEdge := random.IntN(4)*smallBlockBytes + random.IntN(4000) - 2000
		choices := []int{offset, offset + random.IntN(300<<10), random.IntN(len(content)), nearBlockEdge}
		offset = min(max(choices[random.IntN(len(choices))], 0), len(content)-length)
		requireRange(t, input, content, offset, length)
		offset += length
	}
}

func checkEndOfFile(t *testing.T, fileSystem FileSystem) {
	require.NoError(t, putFile(fileSystem, "empty", nil))
	_, err := openFile(t, fileSystem, "empty").ReadAt(make([]byte, 1), 0)
	require.Equal(t, io.EOF, err)

	require.NoError(t, putFile(fileSystem, "file", []byte("abcdef")))
	input := openFile(t, fileSystem, "file")
	for offset, want := range map[int64]string{4: "ef", 6: "", 100: ""} {
		buffer := make([]byte, 4)
		count, err := input.ReadAt(buffer, offset)
		require.Equal(t, io.EOF, err)
		require.Equal(t, want, string(buffer[:count]))
	}
	_, err = input.ReadAt(make([]byte, 1), -1)
	require.Error(t, err)
}

func checkMissingNames(t *testing.T, fileSystem FileSystem) {
	_, openErr := fileSystem.Open("absent")
	_, listErr := fileSystem.List("absent")
	for _, err := range []error{
		openErr, listErr, fileSystem.Remove("absent"), fileSystem.Touch("absent"), fileSystem.Rename("absent", "new"),
	} {
		require.ErrorIs(t, err, fs.ErrNotExist)
		require.ErrorContains(t, err, fileSystem.String())
	}
}

func checkCreateIsExclusive(t *testing.T, fileSystem FileSystem) {
	require.NoError(t, putFile(fileSystem, "file", []byte("first")))
	require.ErrorIs(t, putFile(fileSystem, "file", []byte("other")), fs.ErrExist)
	requireContent(t, fileSystem, "file", []byte("first"))
}

func checkRenameReplaces(t *testing.T, fileSystem FileSystem) {
	require.NoError(t, putFile(fileSystem, "old", []byte("kept")))
	require.NoError(t, putFile(fileSystem, "new", []byte("replaced")))
	require.NoError(t, fileSystem.Rename("old", "new"))
	require.Equal(t, []string{"new"}, listNames(t, fileSystem, "."))
	requireContent(t, fileSystem, "new", []byte("kept"))
}

func checkDirectories(t *testing.T, fileSystem FileSystem) {
	for _, name := range []string{"top/c", "top/b/deep", "top/a"} {
		require.NoError(t, putFile(fileSystem, name, []byte(name)))
	}
	require.Equal(t, []string{"a", "b", "c"}, listNames(t, fileSystem, "top"))
	infos, err := fileSystem.List("top")
	require.NoError(t, err)
	require.False(t, infos[0].IsDirectory)
	require.EqualValues(t, len("top/a"), infos[0].Size)
	require.True(t, infos[1].IsDirectory)

	require.Error(t, fileSystem.Remove("top/b"), "it is not empty")
	require.NoError(t, fileSystem.Remove("top/b/deep"))
	require.Empty(t, listNames(t, fileSystem, "top/b"))
	require.NoError(t, fileSystem.Remove("top/b"))
	require.Equal(t, []string{"a", "c"}, listNames(t, fileSystem, "top"))
}

func checkTouch(t *testing.T, fileSystem FileSystem) {
	require.NoError(t, putFile(fileSystem, "lease", nil))
	created, err := fileSystem.List(".")
	require.NoError(t, err)
	require.WithinDuration(t, time.Now(), created[0].Modified, time.Minute)
	require.Eventually(t, func() bool {
		if fileSystem.Touch("lease") != nil {
			return false
		}
		touched, err := fileSystem.List(".")
		return err == nil && touched[0].Modified.After(created[0].Modified)
	}, 5*time.Second, 20*time.Millisecond)
}

func checkParallelSpillFiles(t *testing.T, fileSystem FileSystem) {
	files := make([]*File, 6)
	var writers errgroup.Group
	for segment := range files {
		writers.Go(func() (err error) {
			files[segment], err = spillContent(fileSystem, segment, randomContent(segment, 1500<<10))
			return err
		})
	}
	require.NoError(t, writers.Wait())
	require.Len(t, listNames(t, fileSystem, "."), len(files))
	for segment, file := range files {
		requireSpilled(t, fileSystem, file, randomContent(segment, 1500<<10))
	}
}

// checkFaults fails each operation of a spill in turn, until the fault lies past the last one.
func checkFaults(t *testing.T, fileSystem FileSystem) {
	content := randomContent(1, 1200<<10)
	for _, silent := range []bool{false, true} {
		for operation := int64(1); ; operation++ {
			faulty := &faultyFileSystem{FileSystem: fileSystem, failAt: operation, silent: silent}
			file, err := spillContent(faulty, 1, content)
			if faulty.operations.Load() < operation {
				require.NoError(t, err)
				require.Greater(t, operation, int64(4))
				requireSpilled(t, fileSystem, file, content)
				require.NoError(t, fileSystem.Remove(file.Name()))
				break
			}
			require.True(t, errors.Is(err, errInjected) || errors.Is(err, io.ErrShortWrite), "%d: %v", operation, err)
			require.Empty(t, listNames(t, fileSystem, "."), "after a fault at operation %d", operation)
		}
	}
}

func checkClosedFiles(t *testing.T, fileSystem FileSystem) {
	output, err := fileSystem.Create("file")
	require.NoError(t, err)
	require.NoError(t, output.Close())
	_, err = output.Write([]byte{1})
	require.ErrorIs(t, err, fs.ErrClosed)
	require.ErrorIs(t, output.Close(), fs.ErrClosed)

	input, err := fileSystem.Open("file")
	require.NoError(t, err)
	require.NoError(t, input.Close())
	_, err = input.ReadAt(make([]byte, 1), 0)
	require.ErrorIs(t, err, fs.ErrClosed)
}

var errInjected = errors.New("injected fault")

// faultyFileSystem fails the operation numbered failAt, from 1, of those that make a file. A write
// that fails stores half its bytes, and if silent is set it returns no error.
type faultyFileSystem struct {
	FileSystem
	failAt     int64
	silent     bool
	operations atomic.Int64
}

func (f *faultyFileSystem) next() error {
	if f.operations.Add(1) == f.failAt {
		return errInjected
	}
	return nil
}

func (f *faultyFileSystem) Create(name string) (io.WriteCloser, error) {
	if err := f.next(); err != nil {
		return nil, err
	}
	output, err := f.FileSystem.Create(name)
	return &faultyFile{output: output, faults: f}, err
}

func (f *faultyFileSystem) Rename(oldName, newName string) error {
	if err := f.next(); err != nil {
		return err
	}
	return f.FileSystem.Rename(oldName, newName)
}

type faultyFile struct {
	output io.WriteCloser
	faults *faultyFileSystem
}

func (f *faultyFile) Write(content []byte) (int, error) {
	fault := f.faults.next()
	if fault == nil {
		return f.output.Write(content)
	}
	written, err := f.output.Write(content[:len(content)/2])
	if f.faults.silent {
		return written, err
	}
	return written, fault
}

func (f *faultyFile) Close() error {
	return errors.Join(f.output.Close(), f.faults.next())
}

func newLocalRoot(t testing.TB) *Local {
	local, err := OpenLocal(filepath.Join(t.TempDir(), "root"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, local.Close()) })
	return local
}

func randomContent(seed, size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(content)
	return content
}

func putFile(fileSystem FileSystem, name string, content []byte) error {
	output, err := fileSystem.Create(name)
	if err != nil {
		return err
	}
	_, err = output.Write(content)
	return errors.Join(err, output.Close())
}

// spillContent writes a spill file of one run, as a worker does: in 32 KiB pieces, through 512 KiB.
func spillContent(fileSystem FileSystem, segment int, content []byte) (*File, error) {
	return WriteFile(fileSystem, protocol.Scope{Shuffle: 1}, uint64(segment), make([]byte, 512<<10), oneRunOf(content))
}

func oneRunOf(content []byte) func(*Writer) error {
	return func(writer *Writer) error {
		writer.BeginRun(Run{Bytes: uint64(len(content))})
		for piece := range slices.Chunk(content, 32<<10) {
			if _, err := writer.Write(piece); err != nil {
				return fmt.Errorf("writing a piece: %w", err)
			}
		}
		return nil
	}
}

func openFile(t testing.TB, fileSystem FileSystem, name string) ReadCloser {
	t.Helper()
	input, err := fileSystem.Open(name)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, input.Close()) })
	return input
}

func listNames(t testing.TB, fileSystem FileSystem, directory string) (names []string) {
	t.Helper()
	infos, err := fileSystem.List(directory)
	require.NoError(t, err)
	for _, info := range infos {
		names = append(names, info.Name)
	}
	return names
}

func requireRange(t testing.TB, input io.ReaderAt, content []byte, offset, length int) {
	t.Helper()
	read := make([]byte, length)
	count, err := input.ReadAt(read, int64(offset))
	require.NoError(t, err)
	require.True(t, bytes.Equal(content[offset:offset+length], read[:count]), "%d bytes at %d differ", length, offset)
}

func requireContent(t testing.TB, fileSystem FileSystem, name string, content []byte) {
	t.Helper()
	input := openFile(t, fileSystem, name)
	requireRange(t, input, content, 0, len(content))
	_, err := input.ReadAt(make([]byte, 1), int64(len(content)))
	require.Equal(t, io.EOF, err)
}

func requireSpilled(t testing.TB, fileSystem FileSystem, file *File, content []byte) {
	t.Helper()
	input := openFile(t, fileSystem, file.Name())
	requireRange(t, input, content, 0, len(content))
	count, err := input.ReadAt(make([]byte, 2), file.Bytes()-1)
	require.Equal(t, io.EOF, err)
	require.Equal(t, 1, count)
}
