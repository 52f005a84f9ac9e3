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

	// lookups lets one run at a time, and guards names.
	lookups  sync.Mutex
	names    []memberName
	lookedUp time.Time

	mutex sync.Mutex
	// known has every worker that was ever met, by address.
	known map[string]*worker
}

type memberName struct {
	network, address string
	workers          []*worker
	failure          error
}

func newMembers(client *Client) (*members, error) {
	m := &members{client: client, known: make(map[string]*worker)}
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

// current looks the names up if that is due. A name whose look-up fails keeps its last addresses, and
// is reported in the error.
func (m *members) current(ctx context.Context) (workers []*worker, err error) {
	m.lookups.Lock()
	defer m.lookups.Unlock()
	if time.Since(m.lookedUp) >= min(lookupInterval, m.client.patience()) {
		for index := range m.names {
			m.lookUp(ctx, &m.names[index])
		}
		m.lookedUp = time.Now()
	}
	seen := make(map[*worker]bool)
	for _, name := range m.names {
		err = errors.Join(err, name.failure)
		for _, worker := range name.workers {
			if !seen[worker] && len(workers) < maxMembers {
				seen[worker] = true
				workers = append(workers, worker)
			}
		}
	}
	return workers, err
}

func (m *members) lookUp(ctx context.Context, name *memberName) {
	host, port, err := net.SplitHostPort(name.address)
	if name.network != "tcp" || err != nil {
		name.workers = []*worker{m.worker(name.network, name.address)}
		return
	}
	// Others share the result, so the caller's end must not spoil it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseTimeout)
	defer cancel()
	hosts, err := m.client.config.LookupHost(ctx, host)
	if name.failure = nil; err != nil {
		name.failure = fmt.Errorf("worker %s: %w", name.address, err)
		return
	}
	name.workers = nil
	for _, host := range hosts {
		name.workers = append(name.workers, m.worker(name.network, net.JoinHostPort(host, port)))
	}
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
