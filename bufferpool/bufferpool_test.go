package bufferpool

import (
	"bytes"
	"io"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newPool(t *testing.T, blocks int) (*Pool, *Cache) {
	pool, err := New(blocks*BlockBytes, 0)
	require.NoError(t, err)
	cache, err := NewCache(pool)
	require.NoError(t, err)
	t.Cleanup(func() {
		cache.Close()
		require.Equal(t, Usage{Capacity: blocks * BlockBytes}, pool.Usage())
		require.NoError(t, pool.Close())
	})
	return pool, cache
}

func randomBytes(seed byte, count int) []byte {
	content := make([]byte, count)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(content)
	return content
}

func TestTheBudgetIsHardAndGrowingIsAllOrNothing(t *testing.T) {
	pool, _ := newPool(t, 10)
	first, second := pool.NewBuffer(), pool.NewBuffer()
	require.True(t, first.Grow(7*BlockBytes))
	require.False(t, second.Grow(3*BlockBytes+1))
	require.Zero(t, second.Capacity())
	first.Trim(5*BlockBytes + 1)
	require.True(t, second.Grow(4*BlockBytes))
	require.Zero(t, pool.Usage().Available())
	first.Release()
	second.Release()
}

func TestReservesComeOutOfTheBudget(t *testing.T) {
	pool, err := New(10*BlockBytes, BlockBytes+1)
	require.NoError(t, err)
	require.Equal(t, 8*BlockBytes, pool.Usage().Capacity)
	require.NoError(t, pool.Close())
	_, err = New(BlockBytes, BlockBytes)
	require.ErrorContains(t, err, "do not cover")
}

func TestSharedBytesOutliveTheirBuffer(t *testing.T) {
	pool, _ := newPool(t, 4)
	owner, sharer, other := pool.NewBuffer(), pool.NewBuffer(), pool.NewBuffer()
	require.True(t, owner.Grow(4*BlockBytes))
	content := randomBytes(1, BlockBytes)
	owner.CopyIn(BlockBytes+100, content)
	offset := sharer.Share(&owner, BlockBytes+100, len(content))
	owner.Release()
	require.False(t, other.Grow(3*BlockBytes))
	require.True(t, other.Grow(2*BlockBytes))
	other.CopyIn(0, randomBytes(2, 2*BlockBytes))
	kept := make([]byte, len(content))
	sharer.CopyOut(kept, offset)
	require.Equal(t, content, kept)
	sharer.Release()
	other.Release()
}

func TestFreeingTwicePanics(t *testing.T) {
	pool, _ := newPool(t, 1)
	buffer := pool.NewBuffer()
	require.True(t, buffer.Grow(1))
	alias := buffer
	buffer.Release()
	require.Panics(t, alias.Release)
}

func TestArraysCrossBlocks(t *testing.T) {
	pool, _ := newPool(t, 4)
	buffer := pool.NewBuffer()
	defer buffer.Release()
	const length = BlockBytes / 8
	require.True(t, buffer.Grow(3+ArrayBytes[[2]uint64](length)))
	array := NewArray[[2]uint64](&buffer, 3, length)
	for index := range length {
		*array.At(index) = [2]uint64{uint64(index), ^uint64(index)}
	}
	for index := range length {
		require.Equal(t, [2]uint64{uint64(index), ^uint64(index)}, *array.At(index))
	}
	require.Panics(t, func() { array.At(length) })
}

func TestASecondReadComesFromTheCacheUntilBuffersNeedIt(t *testing.T) {
	pool, cache := newPool(t, 32)
	content := randomBytes(1, 8*BlockBytes-5)
	file, read := cache.NewFile(int64(len(content))), make([]byte, len(content))
	require.NoError(t, file.Read(bytes.NewReader(content), read, 0))
	cache.policy.Wait()

	clear(read)
	require.NoError(t, file.Read(bytes.NewReader(nil), read, 0))
	require.Equal(t, content, read)
	hits, misses := cache.Counts()
	require.Equal(t, []uint64{8, 8}, []uint64{hits, misses})

	buffer := pool.NewBuffer()
	require.True(t, buffer.Grow(32*BlockBytes))
	buffer.CopyIn(0, randomBytes(2, 32*BlockBytes))
	require.ErrorIs(t, file.Read(bytes.NewReader(nil), read, 0), io.ErrUnexpectedEOF)
	require.NoError(t, file.Read(bytes.NewReader(content), read, 0), "reads must work with no free block")
	require.Equal(t, content, read)
	buffer.Release()

	require.NoError(t, file.Read(bytes.NewReader(content), read, 0))
	file.Forget()
	cache.policy.Wait()
	require.Zero(t, pool.Usage().Cached)
}

func TestReadsStayRightWhileBuffersFightTheCacheForBlocks(t *testing.T) {
	pool, cache := newPool(t, 24)
	content := randomBytes(1, 64*BlockBytes)
	file := cache.NewFile(int64(len(content)))
	var users sync.WaitGroup
	for seed := range uint64(4) {
		users.Go(func() {
			random, buffer := rand.New(rand.NewPCG(seed, 0)), pool.NewBuffer()
			read := make([]byte, 2*BlockBytes)
			for range 1000 {
				offset, length := random.IntN(len(content)-len(read)), random.IntN(len(read))
				held := buffer.Grow(len(read) + random.IntN(10*BlockBytes))
				if held {
					buffer.CopyIn(0, content[seed:][:length])
				}
				assert.NoError(t, file.Read(bytes.NewReader(content), read[:length], int64(offset)))
				assert.True(t, bytes.Equal(content[offset:][:length], read[:length]))
				if held {
					buffer.CopyOut(read[:length], 0)
					assert.True(t, bytes.Equal(content[seed:][:length], read[:length]))
				}
				buffer.Release()
			}
		})
	}
	users.Wait()
}

func TestAPageThatReturnsToItsOldBlockIsCachedAgain(t *testing.T) {
	pool, cache := newPool(t, 4)
	content := randomBytes(1, BlockBytes)
	file, buffer := cache.NewFile(BlockBytes), pool.NewBuffer()
	for range 3 {
		require.NoError(t, file.Read(bytes.NewReader(content), make([]byte, 1), 0))
		cache.policy.Wait()
		require.NoError(t, file.Read(bytes.NewReader(nil), make([]byte, 1), 0))
		require.True(t, buffer.Grow(4*BlockBytes))
		buffer.Release()
	}
}

func TestAFileThatIsReadOftenStaysCachedWhileOthersAreReadOnce(t *testing.T) {
	const pages = 64
	_, cache := newPool(t, 4*pages)
	content, read := bytes.NewReader(make([]byte, pages*BlockBytes)), make([]byte, 1)
	readAll := func(file CachedFile) {
		for page := range int64(pages) {
			require.NoError(t, file.Read(content, read, page*BlockBytes))
			cache.policy.Wait()
		}
	}
	broadcast := cache.NewFile(content.Size())
	for range 10 {
		readAll(broadcast)
	}
	for range 16 {
		readAll(cache.NewFile(content.Size()))
	}
	hitsBefore, _ := cache.Counts()
	readAll(broadcast)
	hits, _ := cache.Counts()
	require.Greater(t, hits-hitsBefore, uint64(pages/2))
}
