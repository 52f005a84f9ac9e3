package spill

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/protocol"
)

var (
	scope = protocol.Scope{Application: protocol.ApplicationID{1, 2, 3}, Shuffle: 7}
	runs  = []Run{
		{Partition: 2, FirstMap: 1, LastMap: 3, TableBytes: 4, Bytes: 10},
		{Partition: 9, FirstMap: 5, LastMap: 5, TableBytes: 2, Bytes: 3},
	}
)

func fill(writer *Writer) error {
	for _, run := range runs {
		writer.BeginRun(run)
		if _, err := writer.Write(bytes.Repeat([]byte{byte(run.Partition)}, int(run.Bytes))); err != nil {
			return err
		}
	}
	return nil
}

func openLocal(t testing.TB) *Local {
	local, err := OpenLocal(filepath.Join(t.TempDir(), "worker"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, local.Close()) })
	return local
}

func writeSample(t testing.TB, local *Local) (*File, []byte) {
	file, err := WriteFile(local, scope, 0xabc, make([]byte, 7), fill)
	require.NoError(t, err)
	content, err := os.ReadFile(filepath.Join(local.path, file.Name()))
	require.NoError(t, err)
	return file, content
}

type memorySource []byte

func (m memorySource) ReadFull(destination []byte, offset int64) error {
	_, err := bytes.NewReader(m).ReadAt(destination, offset)
	return err
}

func readEntries(content []byte) (entries []Entry, err error) {
	file, err := parseTrailer((*[trailerBytes]byte)(content[len(content)-trailerBytes:]), int64(len(content)))
	for number := 0; err == nil && number < file.Runs; number++ {
		var entry Entry
		entry, err = file.ReadEntry(memorySource(content), number, new(Scratch))
		entries = append(entries, entry)
	}
	return entries, err
}

func TestAFileReadsBackAndEveryFlippedBitOfItsFooterIsNoticed(t *testing.T) {
	file, content := writeSample(t, openLocal(t))
	require.EqualValues(t, len(content), file.Bytes())
	entries, err := readEntries(content)
	require.NoError(t, err)
	require.Equal(t, []Entry{{runs[0], 0}, {runs[1], 10}}, entries)
	require.Equal(t, []byte{2, 9, 9, 9}, content[9:13])
	for bit := 8 * int(file.directoryOffset); bit < 8*len(content); bit++ {
		flipped := slices.Clone(content)
		flipped[bit/8] ^= 1 << (bit % 8)
		_, err := readEntries(flipped)
		require.Error(t, err, "bit %d", bit)
	}
}

func TestOffsetsPastFourGibibytesSurvive(t *testing.T) {
	file := &File{Runs: 1, directoryOffset: 20 << 30}
	entry := Entry{Run: Run{Bytes: 5 << 30}, Offset: 9 << 30}
	encoded := file.encodeEntry(new(Scratch), 0, entry)
	read, err := file.ReadEntry(sourceFunc(func(destination []byte) { copy(destination, encoded) }), 0, new(Scratch))
	require.NoError(t, err)
	require.Equal(t, entry, read)
	parsed, err := parseTrailer((*[trailerBytes]byte)(file.encodeTrailer()), file.Bytes())
	require.NoError(t, err)
	require.Equal(t, file, parsed)
}

type sourceFunc func(destination []byte)

func (f sourceFunc) ReadFull(destination []byte, _ int64) error {
	f(destination)
	return nil
}

func noneKnown(string) bool {
	return false
}

func TestTheGoldenFileOfFormatOneOpensUnderBothItsNames(t *testing.T) {
	text, err := os.ReadFile("../protocol/testdata/spill-1.json")
	require.NoError(t, err)
	var golden struct {
		LocalName, SharedName, Hex, SharedHex, Token string
		Offsets                                      []int64
	}
	require.NoError(t, json.Unmarshal(text, &golden))
	decode := func(text string) []byte {
		decoded, err := hex.DecodeString(text)
		require.NoError(t, err)
		return decoded
	}
	content := decode(golden.Hex)
	local := openLocal(t)
	for name, content := range map[string][]byte{golden.LocalName: content, golden.SharedName: decode(golden.SharedHex)} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(local.path, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(local.path, name), content, 0o600))
	}
	found, err := Scan(local, noneKnown, func(name string, problem error) { t.Error(name, problem) })
	require.NoError(t, err)
	require.Len(t, found, 1)

	shared := SharedDirectory{FileSystem: local, Name: ".", Key: protocol.Token(decode(golden.Token)).FileKey()}
	listed, err := shared.Files(found[0].Scope.Shuffle)
	require.NoError(t, err)
	file, source, err := shared.Open(found[0].Scope, listed[0], 100)
	require.NoError(t, err)
	defer source.Close()
	require.Equal(t, len(golden.Offsets), file.Runs)
	for number, offset := range golden.Offsets {
		entry, err := file.ReadEntry(source, number, new(Scratch))
		require.NoError(t, err)
		require.Equal(t, offset, entry.Offset)
		_, err = protocol.ParseTable(content[offset:][:entry.TableBytes], file.Scope.Seed())
		require.NoError(t, err)
	}
}

func TestFindingAPartitionEqualsAPlainSearch(t *testing.T) {
	local, random := openLocal(t), rand.New(rand.NewPCG(1, 1))
	for segment := range uint64(100) {
		var partitions []uint32
		file, err := WriteFile(local, scope, segment, make([]byte, 4096), func(writer *Writer) error {
			for partition := uint32(0); len(partitions) < int(segment); {
				partition += random.Uint32N(1 << random.IntN(6))
				partitions = append(partitions, partition)
				writer.BeginRun(Run{Partition: partition})
			}
			return nil
		})
		require.NoError(t, err)
		source := newPagedSource(local, file.Name(), file.Bytes(), 4096)
		for partition := range file.lastPartition + 2 {
			wanted, _ := slices.BinarySearch(partitions, partition)
			found, err := file.FirstRunOf(source, partition, new(Scratch))
			require.NoError(t, err)
			require.Equal(t, wanted, found)
		}
		source.Close()
	}
}

// smallDisk fills up after so many bytes, with an error or with a silent short write.
type smallDisk struct {
	*Local
	io.WriteCloser
	room    int
	failure error
}

func (d *smallDisk) Create(name string) (_ io.WriteCloser, err error) {
	d.WriteCloser, err = d.Local.Create(name)
	return d, err
}

func (d *smallDisk) Close() error { return d.WriteCloser.Close() }

func (d *smallDisk) Write(content []byte) (int, error) {
	if len(content) > d.room {
		return d.room, d.failure
	}
	d.room -= len(content)
	return d.WriteCloser.Write(content)
}

func TestAWriteThatFailsAtAnyByteLeavesNoFile(t *testing.T) {
	_, content := writeSample(t, openLocal(t))
	local := openLocal(t)
	for given, reported := range map[error]error{syscall.ENOSPC: syscall.ENOSPC, nil: io.ErrShortWrite} {
		for room := range content {
			_, err := WriteFile(&smallDisk{Local: local, room: room, failure: given}, scope, 1, make([]byte, 7), fill)
			require.ErrorIs(t, err, reported)
			names, err := local.List(".")
			require.NoError(t, err)
			require.Empty(t, names)
		}
	}
}

func TestAScanKeepsWholeFilesAndRemovesOnlyOurBrokenOnes(t *testing.T) {
	local := openLocal(t)
	file, content := writeSample(t, local)
	name := func(segment uint64) string { return (&File{Scope: scope, Segment: segment}).stem() }
	newer := slices.Clone(content)
	newer[len(newer)-16] = format + 1
	le.PutUint32(newer[len(newer)-12:], uint32(protocol.ChecksumOf(newer[len(newer)-trailerBytes:][:48])))
	for name, content := range map[string][]byte{
		name(1) + ".tmp": content, name(2) + ".spill": content[:len(content)-1], name(3) + ".spill": nil,
		name(4) + ".spill": newer, "notes.tmp": nil, "holiday.spill": nil,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(local.path, name), content, 0o600))
	}
	problems := map[string]error{}
	found, err := Scan(local, noneKnown, func(name string, problem error) { problems[name] = problem })
	require.NoError(t, err)
	require.Equal(t, []*File{file}, found)
	require.Len(t, problems, 4)
	require.ErrorContains(t, problems[name(4)+".spill"], "has format 2")
	left, err := local.List(".")
	require.NoError(t, err)
	var names []string
	for _, info := range left {
		names = append(names, info.Name)
	}
	require.ElementsMatch(t, []string{file.Name(), name(4) + ".spill", "notes.tmp", "holiday.spill"}, names)
}

func TestADirectoryIsPrivateAndHasOneWorker(t *testing.T) {
	local := openLocal(t)
	info, err := os.Stat(local.path)
	require.NoError(t, err)
	require.EqualValues(t, 0o700, info.Mode().Perm())
	_, err = OpenLocal(local.path)
	require.ErrorContains(t, err, "another worker is using")

	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(t.TempDir(), link))
	_, err = OpenLocal(link)
	require.Error(t, err)
}

// FuzzFooter mends the checksums, so that the fuzzer gets past them.
func FuzzFooter(f *testing.F) {
	_, content := writeSample(f, openLocal(f))
	f.Add(content)
	f.Fuzz(func(t *testing.T, content []byte) {
		if len(content) < trailerBytes+entryBytes {
			return
		}
		content = slices.Clone(content)
		trailer := content[len(content)-trailerBytes:]
		le.PutUint32(trailer[48:], uint32(protocol.ChecksumOf(trailer[:48])))
		for number, start := int(le.Uint32(trailer[40:]))-1, len(content)-trailerBytes-entryBytes; start >= 0; number-- {
			var scratch Scratch
			copy(scratch[identityBytes:], content[start:])
			le.PutUint32(content[start+32:], scratch.checksum(le.Uint64(trailer[24:]), number))
			start -= entryBytes
		}
		entries, _ := readEntries(content)
		for _, entry := range entries {
			require.LessOrEqual(t, uint64(entry.Offset)+entry.Bytes, uint64(len(content)))
		}
	})
}
