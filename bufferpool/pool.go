package bufferpool

import (
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// BlockBytes is the size of a block. It is small, so that a tiny shuffle or a small read from a
// spill file costs little.
const BlockBytes = 64 << 10

const poison = 0xDB

// block is the position of a block in its pool.
type block uint32

// Pool owns the blocks and their pin counts.
//
// A block is free when it has no pins. Each buffer that has the block holds one pin. A cached block
// has one pin for the cache, and one for each read in progress. The pool takes cached blocks back
// whenever a buffer needs them, so the cache never owns the only copy of anything.
type Pool struct {
	mapping  []byte
	reserves []byte
	arena    []byte

	mutex sync.Mutex
	// free is a stack, so that the blocks used last are used next and the rest stay untouched.
	free []block
	pins []int32
	// tickets has 0 for each block that is not cached.
	tickets      []ticket
	lastTicket   ticket
	cachedBlocks int
	reclaimHand  int
}

// New maps budgetBytes of memory, of which reserveBytes are kept for [Pool.Reserve]. The system
// backs the pages when they are first used.
func New(budgetBytes, reserveBytes int) (*Pool, error) {
	reserveBytes = BlocksFor(reserveBytes) * BlockBytes
	blocks := (budgetBytes - reserveBytes) / BlockBytes
	if blocks <= 0 {
		return nil, fmt.Errorf("%d bytes of memory do not cover %d bytes of reserves", budgetBytes, reserveBytes)
	}
	mapping, err := unix.Mmap(-1, 0, reserveBytes+blocks*BlockBytes,
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("mapping %d bytes of memory: %w", budgetBytes, err)
	}
	adviseHugePages(mapping)
	pool := &Pool{
		mapping:  mapping,
		reserves: mapping[:reserveBytes],
		arena:    mapping[reserveBytes:],
		free:     make([]block, blocks),
		pins:     make([]int32, blocks),
		tickets:  make([]ticket, blocks),
	}
	for index := range pool.free {
		pool.free[index] = block(blocks - 1 - index)
	}
	return pool, nil
}

// Close unmaps the memory. Nothing may use it afterwards.
func (p *Pool) Close() error {
	return unix.Munmap(p.mapping)
}

// BlocksFor is the number of blocks that hold so many bytes.
func BlocksFor(bytes int) int {
	return (bytes + BlockBytes - 1) / BlockBytes
}

// Reserve hands out part of the reserves for good. It is for start-up, and not safe for concurrent
// use.
func (p *Pool) Reserve(bytes int) []byte {
	reserve := p.reserves[:bytes:bytes]
	p.reserves = p.reserves[bytes:]
	return reserve
}

// Usage says where the blocks are, in bytes. The reserves are not part of it.
type Usage struct {
	Capacity int
	// Buffered is what buffers hold.
	Buffered int
	// Cached is what the cache holds, and gives up on demand.
	Cached int
}

// Available is what buffers could still take.
func (u Usage) Available() int {
	return u.Capacity - u.Buffered
}

// Usage reports where the blocks are.
func (p *Pool) Usage() Usage {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return Usage{
		Capacity: len(p.arena),
		Buffered: (len(p.pins) - len(p.free) - p.cachedBlocks) * BlockBytes,
		Cached:   p.cachedBlocks * BlockBytes,
	}
}

func (p *Pool) bytes(b block) []byte {
	start := int(b) * BlockBytes
	return p.arena[start : start+BlockBytes : start+BlockBytes]
}

// take fills all the places with blocks, each with one pin, or none at all.
func (p *Pool) take(places []block) bool {
	count := len(places)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.free)+p.cachedBlocks < count {
		return false
	}
	p.reclaim(count)
	if len(p.free) < count {
		return false
	}
	for index := range places {
		taken := p.free[len(p.free)-1]
		p.free = p.free[:len(p.free)-1]
		p.pins[taken] = 1
		places[index] = taken
	}
	return true
}

// reclaim takes blocks from the cache until so many are free. A block that is being read becomes
// free when the read ends.
func (p *Pool) reclaim(wantedFree int) {
	for len(p.free) < wantedFree && p.cachedBlocks > 0 {
		p.reclaimHand = (p.reclaimHand + 1) % len(p.tickets)
		if p.tickets[p.reclaimHand] != 0 {
			p.uncacheLocked(block(p.reclaimHand))
		}
	}
}

func (p *Pool) pin(blocks []block) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, b := range blocks {
		if p.pins[b] <= 0 {
			panic("bufferpool: pinning a free block")
		}
		p.pins[b]++
	}
}

func (p *Pool) unpin(blocks ...block) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	// Backwards, so that the next taker gets them in their old order.
	for _, b := range slices.Backward(blocks) {
		p.unpinLocked(b)
	}
}

func (p *Pool) unpinLocked(b block) {
	if p.pins[b] <= 0 {
		panic("bufferpool: freeing a free block")
	}
	p.pins[b]--
	if p.pins[b] > 0 {
		return
	}
	if invariants {
		memory := p.bytes(b)
		memory[0] = poison
		for filled := 1; filled < len(memory); filled *= 2 {
			copy(memory[filled:], memory[:filled])
		}
	}
	p.free = append(p.free, b)
}

// cache gives the cache a pin on a block that the caller has pinned.
func (p *Pool) cache(b block) cachedPage {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.pins[b]++
	p.lastTicket++
	p.tickets[b] = p.lastTicket
	p.cachedBlocks++
	return cachedPage{ticket: p.lastTicket, block: b}
}

// pinCached pins a page's block, unless the pool has taken it back.
func (p *Pool) pinCached(page cachedPage) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.tickets[page.block] != page.ticket {
		return false
	}
	p.pins[page.block]++
	return true
}

// uncache drops the cache's pin. ristretto calls it late, twice, or with the zero value.
func (p *Pool) uncache(page cachedPage) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if page.ticket != 0 && p.tickets[page.block] == page.ticket {
		p.uncacheLocked(page.block)
	}
}

func (p *Pool) uncacheLocked(b block) {
	p.tickets[b] = 0
	p.cachedBlocks--
	p.unpinLocked(b)
}
