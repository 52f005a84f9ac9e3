package store

import (
	"cmp"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/spill"
)

const testLease = time.Minute

var (
	testCaller = NewCaller(protocol.Token{1})
	testScope  = protocol.Scope{Application: testCaller.ID, Shuffle: 5}
)

// faultyDisk asks fault before each operation. It may fail the operation, or block it.
type faultyDisk struct {
	*spill.Local
	fault atomic.Pointer[func() error]
}

func newFaultyDisk(t *testing.T) *faultyDisk {
	local, err := spill.OpenLocal(filepath.Join(t.TempDir(), "spill"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, local.Close()) })
	return &faultyDisk{Local: local}
}

func (d *faultyDisk) set(fault func() error) { d.fault.Store(&fault) }

func (d *faultyDisk) ask() error {
	if fault := d.fault.Load(); fault != nil && *fault != nil {
		return (*fault)()
	}
	return nil
}

func (d *faultyDisk) Create(name string) (io.WriteCloser, error) {
	if err := d.ask(); err != nil {
		return nil, err
	}
	output, err := d.Local.Create(name)
	return faultyFile{WriteCloser: output, disk: d}, err
}

func (d *faultyDisk) Open(name string) (spill.ReadCloser, error) {
	if err := d.ask(); err != nil {
		return nil, err
	}
	return d.Local.Open(name)
}

func (d *faultyDisk) Touch(name string) error {
	if err := d.ask(); err != nil {
		return err
	}
	return d.Local.Touch(name)
}

func (d *faultyDisk) Rename(oldName, newName string) error {
	if err := d.ask(); err != nil {
		return err
	}
	return d.Local.Rename(oldName, newName)
}

type faultyFile struct {
	io.WriteCloser
	disk *faultyDisk
}

func (f faultyFile) Write(content []byte) (int, error) {
	if err := f.disk.ask(); err != nil {
		return 0, err
	}
	return f.WriteCloser.Write(content)
}

func (f faultyFile) Close() error {
	if err := f.WriteCloser.Close(); err != nil {
		return err
	}
	return f.disk.ask()
}

// harness is a store with no socket. After the test it drops everything, and requires that no memory
// and no file is left.
type harness struct {
	*Store
	t       *testing.T
	disks   []*faultyDisk
	elapsed atomic.Int64
	// pushed has the payloads that the store has taken, by partition and attempt.
	pushed   map[[2]uint64][]byte
	attempts uint64
}

func newHarness(t *testing.T, disks int, adjust func(*Config)) *harness {
	h := &harness{t: t, pushed: make(map[[2]uint64][]byte)}
	config := Config{
		MemoryBytes: MinMemoryBytes,
		Lease:       testLease,
		Now:         func() time.Time { return time.Unix(1e9, h.elapsed.Load()) },
	}
	for range disks {
		disk := newFaultyDisk(t)
		h.disks = append(h.disks, disk)
		config.Local = append(config.Local, disk)
	}
	if adjust != nil {
		adjust(&config)
	}
	var err error
	h.Store, err = New(config)
	require.NoError(t, err)
	t.Cleanup(func() {
		h.pass(h.config.Lease)
		h.awaitEmpty()
		require.NoError(t, h.Close())
	})
	return h
}

func (h *harness) restart() {
	require.NoError(h.t, h.Close())
	var err error
	h.Store, err = New(h.config)
	require.NoError(h.t, err)
}

func (h *harness) pass(duration time.Duration) {
	h.elapsed.Add(int64(duration))
	h.Tick()
}

func (h *harness) files() (count int) {
	for _, disk := range h.disks {
		names, err := disk.List(".")
		require.NoError(h.t, err)
		count += len(names)
	}
	return count
}

func (h *harness) awaitEmpty() {
	workertest.Await(h.t, "memory and files are freed", func() bool {
		stats := h.Stats()
		return stats.Memory.Buffered == 0 && stats.Memory.Cached == 0 && stats.Files == 0 && h.files() == 0
	})
}

var noise = sync.OnceValue(func() []byte {
	content := make([]byte, 2*protocol.MaxBatchBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
})

// testPush is the only batch of a new attempt.
type testPush struct {
	batch         protocol.Batch
	meta, payload []byte
}

func (h *harness) newPush(batch protocol.Batch, payload []byte) testPush {
	h.attempts++
	batch.Attempt = h.attempts
	batch.Map = uint32(h.attempts)
	batch.Flags |= protocol.FlagLast
	(&protocol.Codec{Seed: testScope.Seed()}).Seal(&batch, payload, max(len(payload), int(batch.RawBytes)))
	header := protocol.PushHeader{Shuffle: testScope.Shuffle, Attempt: batch.Attempt, Map: batch.Map}
	return testPush{batch: batch, meta: protocol.AppendPushEntry(header.Append(nil), &batch), payload: payload}
}

func (h *harness) plainPush(partition uint32, bytes int) testPush {
	return h.newPush(protocol.Batch{Partition: partition}, noise()[h.attempts:][:bytes])
}

func fill(receiver *Push, payload []byte) {
	for len(payload) > 0 {
		copied := copy(receiver.Room(0), payload)
		receiver.Filled(copied)
		payload = payload[copied:]
	}
}

func (h *harness) try(push testPush) error {
	receiver := h.NewPush()
	if err := receiver.Begin(testCaller, push.meta, len(push.payload)); err != nil {
		return err
	}
	fill(receiver, push.payload)
	if _, err := receiver.Finish(); err != nil {
		return err
	}
	h.pushed[[2]uint64{uint64(push.batch.Partition), push.batch.Attempt}] = push.payload
	return nil
}

// push goes on until the store takes it. Ticks let it retry failed spills.
func (h *harness) push(push testPush) {
	workertest.Await(h.t, "a push is taken", func() bool {
		if h.try(push) == nil {
			return true
		}
		h.Tick()
		return false
	})
}

func (h *harness) pushMebibytes(count int) {
	for index := range count {
		h.push(h.plainPush(uint32(index%3), 1<<20))
	}
}

func (h *harness) fetch(wanted protocol.Range) (content []byte, err error) {
	for {
		reader, _ := h.NewReader(nil)
		pieces, err := reader.Gather(testCaller, protocol.Fetch{Shuffle: testScope.Shuffle, Ranges: []protocol.Range{wanted}})
		for _, piece := range pieces {
			content = append(content, piece...)
			wanted.Offset += uint64(len(piece))
			wanted.Bytes -= uint32(len(piece))
		}
		reader.Release()
		if err != nil || wanted.Bytes == 0 {
			return content, err
		}
	}
}

var everything = protocol.List{EndPartition: math.MaxUint32, EndMap: math.MaxUint32}

func (h *harness) listPage(request protocol.List) (page Page, err error) {
	reader, _ := h.NewReader(nil)
	defer reader.Release()
	request.Shuffle = cmp.Or(request.Shuffle, testScope.Shuffle)
	err = reader.List(testCaller, request, &page)
	return page, err
}

func (h *harness) list(request protocol.List) (tables []protocol.Table) {
	for {
		page, err := h.listPage(request)
		require.NoError(h.t, err)
		for _, wanted := range page.Tables {
			content, err := h.fetch(wanted)
			require.NoError(h.t, err)
			table, err := protocol.ParseTable(content, testScope.Seed())
			require.NoError(h.t, err)
			tables = append(tables, table)
		}
		if request.Cursor = page.Cursor; page.Cursor == 0 {
			return tables
		}
	}
}

// held reads the payloads of raw runs.
func (h *harness) held(tables []protocol.Table) map[[2]uint64][]byte {
	payloads := make(map[[2]uint64][]byte)
	for _, table := range tables {
		offset := uint64(len(table))
		for index := range table.Len() {
			batch := table.Batch(index)
			payload, err := h.fetch(protocol.Range{Run: table.Run(), Offset: offset, Bytes: batch.StoredBytes})
			require.NoError(h.t, err)
			key := [2]uint64{uint64(batch.Partition), batch.Attempt}
			require.NotContains(h.t, payloads, key)
			payloads[key] = payload
			offset += uint64(batch.StoredBytes)
		}
	}
	return payloads
}

func (h *harness) requireAllHeld() {
	held := h.held(h.list(everything))
	require.Len(h.t, held, len(h.pushed))
	for key, payload := range h.pushed {
		require.True(h.t, string(payload) == string(held[key]), "partition and attempt %v", key)
	}
}

func statusOf(t *testing.T, err error) protocol.Status {
	var failure *protocol.Error
	require.ErrorAs(t, err, &failure)
	return failure.Status
}
