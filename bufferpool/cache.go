package bufferpool

import (
	"io"
	"sync/atomic"

	"github.com/dgraph-io/ristretto/v2"
)

// pageKey is a file's number in the high half and a page of it in the low half. Keys are never reused.
type pageKey uint64

// spread gives each key a hash of its own. ristretto takes a number for its own hash, and counts reads
// by the low bits, in which all files' pages are alike.
func spread(key uint64) (hash, conflict uint64) {
	const odd = 0x9E3779B97F4A7C15
	key = (key ^ key>>32) * odd
	return key ^ key>>32, 0
}

// ticket names one stay of a page in a block, and is never 0. A page may return to the block that it had
// before, and ristretto's late word about the old stay must not end the new one.
type ticket uint64

type cachedPage struct {
	ticket ticket
	block  block
}

// Cache keeps block-sized pages of immutable files in the pool's spare blocks.
//
// ristretto only advises: it finds pages, and picks those that stay. Its sets are asynchronous and
// may be dropped, so the pool has the last word on what a block holds.
type Cache struct {
	pool                *Pool
	policy              *ristretto.Cache[uint64, cachedPage]
	files               atomic.Uint64
	hitCount, missCount atomic.Uint64
}

// NewCache makes the pool's cache.
func NewCache(pool *Pool) (*Cache, error) {
	blocks := int64(len(pool.pins))
	policy, err := ristretto.NewCache(&ristretto.Config[uint64, cachedPage]{
		NumCounters:        10 * blocks,
		MaxCost:            blocks,
		BufferItems:        64,
		IgnoreInternalCost: true,
		KeyToHash:          spread,
		OnExit:             pool.uncache,
	})
	return &Cache{pool: pool, policy: policy}, err
}

// Close empties the cache. No read may be in progress.
func (c *Cache) Close() {
	c.policy.Close()
}

// Counts returns how many page reads came from the cache, and how many did not.
func (c *Cache) Counts() (hits, misses uint64) {
	return c.hitCount.Load(), c.missCount.Load()
}

// CachedFile is the cache's view of one file.
type CachedFile struct {
	cache    *Cache
	firstKey pageKey
	size     int64
}

// NewFile starts caching a file of the given size.
func (c *Cache) NewFile(size int64) CachedFile {
	return CachedFile{cache: c, firstKey: pageKey(c.files.Add(1) << 32), size: size}
}

// Forget frees the file's pages. No read of it may be in progress, or follow.
func (f CachedFile) Forget() {
	for page := range BlocksFor(int(f.size)) {
		f.cache.policy.Del(uint64(f.firstKey) + uint64(page))
	}
}

// Read fills destination from offset, and goes to source for the pages that are not cached.
func (f CachedFile) Read(source io.ReaderAt, destination []byte, offset int64) error {
	if offset < 0 || offset+int64(len(destination)) > f.size {
		return io.ErrUnexpectedEOF
	}
	for len(destination) > 0 {
		bytes := min(len(destination), int(BlockBytes-offset%BlockBytes))
		if err := f.readInPage(source, destination[:bytes], offset); err != nil {
			return err
		}
		destination = destination[bytes:]
		offset += int64(bytes)
	}
	return nil
}

func (f CachedFile) readInPage(source io.ReaderAt, destination []byte, offset int64) error {
	cache, pool := f.cache, f.cache.pool
	key := f.firstKey + pageKey(offset/BlockBytes)
	skipped := offset % BlockBytes
	if page, ok := cache.policy.Get(uint64(key)); ok && pool.pinCached(page) {
		cache.hitCount.Add(1)
		copy(destination, pool.bytes(page.block)[skipped:])
		pool.unpin(page.block)
		return nil
	}
	cache.missCount.Add(1)
	var taken [1]block
	if !pool.take(taken[:]) {
		return readFull(source, destination, offset)
	}
	defer pool.unpin(taken[0])
	start := offset - skipped
	memory := pool.bytes(taken[0])[:min(BlockBytes, f.size-start)]
	if err := readFull(source, memory, start); err != nil {
		return err
	}
	copy(destination, memory[skipped:])
	cache.offer(key, taken[0])
	return nil
}

func (c *Cache) offer(key pageKey, filled block) {
	page := c.pool.cache(filled)
	// Staying a little under the spare memory leaves the choice of victims to ristretto, which
	// knows what is read often, rather than to the pool, which does not.
	spareBlocks := c.pool.Usage().Available() / BlockBytes
	c.policy.UpdateMaxCost(int64(max(1, spareBlocks-spareBlocks/16)))
	if !c.policy.Set(uint64(key), page, 1) {
		c.pool.uncache(page)
	}
}

func readFull(source io.ReaderAt, destination []byte, offset int64) error {
	read, err := source.ReadAt(destination, offset)
	if read == len(destination) {
		return nil
	}
	if err == nil || err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return err
}
