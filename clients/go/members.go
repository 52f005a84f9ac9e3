package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	// lookupInterval is how long the addresses of a name are taken to last.
	lookupInterval = 10 * time.Second
	maxMembers     = 10_000
	// maxShuffleWorkers bounds the connections of a task, and what one worker's crash can hit.
	maxShuffleWorkers = 16
	// loadJitter keeps applications that see the same loads from all picking the same workers.
	loadJitter = 200
)

// members knows the cluster's workers: all the addresses that the configured names have now.
type members struct {
	client *Client

	// ready is closed after the first look-up.
	ready chan struct{}

	mutex     sync.Mutex
	names     []memberName
	lookedUp  time.Time
	lookingUp bool
	// known has every worker that was ever met, by address.
	known map[string]*worker
}

type memberName struct {
	network, address string
	workers          []*worker
	failure          error
}

func newMembers(client *Client) (*members, error) {
	m := &members{client: client, ready: make(chan struct{}), known: make(map[string]*worker)}
	for _, text := range client.config.Workers {
		if strings.TrimSpace(text) == "" {
			continue
		}
		network, address, err := protocol.ParseAddress(text)
		if err != nil {
			return nil, err
		}
		m.names = append(m.names, memberName{network: network, address: address})
	}
	if len(m.names) == 0 {
		return nil, errors.New("no workers are given")
	}
	return m, nil
}

func (m *members) worker(network, address string) *worker {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.known[address] == nil {
		m.known[address] = &worker{client: m.client, network: network, address: address}
	}
	return m.known[address]
}

// everMet includes workers that have left, which may still hold data.
func (m *members) everMet() (workers []*worker) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, worker := range m.known {
		workers = append(workers, worker)
	}
	return workers
}

// current returns the last look-up's result, and starts another in the background if that is due, so
// that slow DNS holds up nothing but the first call. A name whose look-up fails keeps its last
// addresses, and is reported in the error.
func (m *members) current(ctx context.Context) (workers []*worker, err error) {
	m.mutex.Lock()
	if !m.lookingUp && time.Since(m.lookedUp) >= min(lookupInterval, m.client.patience()) {
		m.lookingUp = true
		go m.lookUpAll()
	}
	m.mutex.Unlock()
	select {
	case <-m.ready:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	seen := make(map[*worker]bool)
	var failures []error
	for _, name := range m.names {
		failures = append(failures, name.failure)
		for _, worker := range name.workers {
			if !seen[worker] && len(workers) < maxMembers {
				seen[worker] = true
				workers = append(workers, worker)
			}
		}
	}
	return workers, errors.Join(failures...)
}

func (m *members) lookUpAll() {
	ctx, cancel := context.WithTimeout(context.Background(), leaseTimeout)
	defer cancel()
	var lookups sync.WaitGroup
	for index := range m.names {
		lookups.Go(func() {
			name := &m.names[index]
			workers, err := m.lookUp(ctx, name.network, name.address)
			m.mutex.Lock()
			defer m.mutex.Unlock()
			if name.failure = err; err == nil {
				name.workers = workers
			}
		})
	}
	lookups.Wait()
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.lookedUp.IsZero() {
		close(m.ready)
	}
	m.lookedUp = time.Now()
	m.lookingUp = false
}

func (m *members) lookUp(ctx context.Context, network, address string) (workers []*worker, err error) {
	host, port, err := net.SplitHostPort(address)
	if network != "tcp" || err != nil {
		return []*worker{m.worker(network, address)}, nil
	}
	hosts, err := m.client.config.LookupHost(ctx, host)
	if err != nil {
		return nil, fmt.Errorf("worker %s: %w", address, err)
	}
	for _, found := range hosts {
		member := m.worker(network, net.JoinHostPort(found, port))
		member.origin.Store(&host)
		workers = append(workers, member)
	}
	return workers, nil
}

// hostOf is the configured host that a worker's certificate must be for. One that no name has led to,
// but that a shuffle lists, is taken to have come from the first.
func (m *members) hostOf(ctx context.Context, wanted *worker) string {
	// This only waits for the first look-up.
	_, _ = m.current(ctx)
	if host := wanted.origin.Load(); host != nil {
		return *host
	}
	host, _, _ := net.SplitHostPort(m.names[0].address)
	return host
}

// others are the current members that are not in a list.
func (m *members) others(ctx context.Context, list []*worker) []*worker {
	// With a failed look-up there are just fewer to try.
	current, _ := m.current(ctx)
	return slices.DeleteFunc(current, func(member *worker) bool { return slices.Contains(list, member) })
}

// pick chooses a shuffle's workers from those that take pushes, favouring a low load. If there are
// too few, such as in a restart, any member has to do.
func (m *members) pick(ctx context.Context) []*worker {
	current, _ := m.current(ctx)
	scores := make(map[*worker]uint64, len(current))
	healthy := 0
	for _, member := range current {
		load := member.currentLoad()
		scores[member] = uint64(load) + rand.Uint64N(loadJitter)
		if load != protocol.NoPushes {
			healthy++
		}
	}
	slices.SortFunc(current, func(a, b *worker) int { return cmp.Compare(scores[a], scores[b]) })
	if healthy >= m.client.config.Replicas {
		current = current[:healthy]
	}
	return current[:min(len(current), maxShuffleWorkers)]
}
