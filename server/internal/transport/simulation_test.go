package transport

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/internal/simulation"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server/internal/store"
)

// seeds are those in SHUTTLE_SEEDS, such as 0-9999, or a few.
func seeds(t *testing.T) (first, last uint64) {
	_, err := fmt.Sscanf(cmp.Or(os.Getenv("SHUTTLE_SEEDS"), "0-79"), "%d-%d", &first, &last)
	require.NoError(t, err, "SHUTTLE_SEEDS is FIRST-LAST")
	return first, last
}

func simulate(t *testing.T, seed uint64) (outcome simulation.Outcome) {
	t.Run(fmt.Sprint(seed), func(t *testing.T) { outcome = simulation.Run(t, seed, startSimulatedWorker) })
	return outcome
}

func TestSimulatedFaultsGiveNoWrongAnswerFalseLossHangOrLeak(t *testing.T) {
	first, last := seeds(t)
	counts := make(map[string]int)
	for seed := first; seed <= last && !t.Failed(); seed++ {
		for event, count := range simulate(t, seed).Counts {
			counts[event] += count
		}
	}
	for _, event := range slices.Sorted(maps.Keys(counts)) {
		fmt.Printf("%9d  %s\n", counts[event], event)
	}
	if last-first >= 79 && !t.Failed() {
		require.Subset(t, slices.Collect(maps.Keys(counts)), append(simulation.FaultNames(), "spill file", "exact read"))
	}
}

func TestManySeedsTakeTheSameCourseAgain(t *testing.T) {
	if os.Getenv("SHUTTLE_FULL_SIZE") == "" {
		t.Skip("set SHUTTLE_FULL_SIZE")
	}
	first, last := seeds(t)
	var same uint64
	for seed := first; seed <= last; seed++ {
		if slices.Equal(simulate(t, seed).Trace, simulate(t, seed).Trace) {
			same++
		}
	}
	fmt.Printf("%d of %d seeds gave the same events at the same times again\n", same, last-first+1)
	require.Greater(t, 4*same, last-first)
}

// simulatedWorker is the real store, sessions and repliers. Only gnet and the sockets are replaced.
type simulatedWorker struct {
	transport *Transport
	store     *store.Store
}

func startSimulatedWorker(config simulation.WorkerConfig) (simulation.Worker, error) {
	started, err := store.New(store.Config{
		MemoryBytes:  config.MemoryBytes,
		Local:        config.Local,
		Shared:       config.Shared,
		WorkerID:     config.ID,
		SortRunBytes: config.SortRunBytes,
		Lease:        config.Lease,
		Now:          time.Now,
	})
	transport := &Transport{config: Config{Store: started, Now: time.Now}, sessions: newSessions(1000)}
	return simulatedWorker{transport: transport, store: started}, err
}

func (w simulatedWorker) Serve(socket *simulation.Socket) {
	link := simulatedLink{socket}
	defer link.cut()
	session := w.transport.open(link, socket.RemoteAddr())
	defer w.transport.finish(session)
	for buffer := make([]byte, 4<<10); ; {
		if read, err := socket.Read(buffer); err != nil || !session.receive(buffer[:read]) {
			return
		}
	}
}

func (w simulatedWorker) Tick() {
	w.store.Tick()
	w.transport.Tick()
}

func (w simulatedWorker) Drain(ctx context.Context) error {
	return w.store.Drain(ctx)
}

func (w simulatedWorker) CapacityBytes() int {
	return w.store.Stats().Memory.Capacity
}

func (w simulatedWorker) CheckEmpty() error {
	stats := w.store.Stats()
	held := map[string]int64{
		"bytes of memory":   int64(stats.Memory.Buffered),
		"bytes of cache":    int64(stats.Memory.Cached),
		"bytes of requests": w.transport.sessions.lentBytes.Load(),
		"bytes of files":    stats.FileBytes,
		"files":             stats.Files,
		"shuffles":          int64(stats.Shuffles),
		"applications":      int64(stats.Applications),
		"connections":       int64(w.transport.sessions.count()),
		"pushers":           w.transport.pushers.Load(),
	}
	if maps.DeleteFunc(held, func(_ string, count int64) bool { return count == 0 }); len(held) > 0 {
		return fmt.Errorf("it holds %v", held)
	}
	return nil
}

func (w simulatedWorker) Close() error {
	w.transport.replying.Wait()
	return w.store.Close()
}

// simulatedLink is also its own output.
type simulatedLink struct {
	socket *simulation.Socket
}

func (l simulatedLink) tryRead(pieces [][]byte) int { return l.socket.TryRead(pieces[0]) }
func (l simulatedLink) newOutput() (output, error)  { return l, nil }
func (l simulatedLink) endWriting()                 { l.socket.CloseWrite() }
func (l simulatedLink) cut()                        { _ = l.socket.Close() }
func (l simulatedLink) cutOutput()                  { l.cut() }
func (l simulatedLink) hangUp()                     { l.cut() }
func (l simulatedLink) close()                      {}

func (l simulatedLink) tryWrite(bytes []byte) int {
	written, _ := l.socket.TryWrite(bytes)
	return written
}

func (l simulatedLink) write(head []byte, pieces [][]byte) (written int, blocked bool, err error) {
	for _, piece := range append([][]byte{head}, pieces...) {
		taken, err := l.socket.TryWrite(piece)
		if written += taken; taken < len(piece) || err != nil {
			return written, err == nil, err
		}
	}
	return written, false, nil
}

func (l simulatedLink) awaitRoom() error {
	return l.socket.AwaitRoom(time.Now().Add(protocol.ReplyTimeout))
}
