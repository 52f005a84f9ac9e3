package bufferpool

import "unsafe"

// Buffer is a string of blocks, addressed as if they were one piece of memory.
//
// It has one owner, who must release it. Others may read or write its bytes at the same time, but
// not while the owner trims or releases it, or grows it past what [Buffer.Expect] was told.
type Buffer struct {
	pool *Pool
	// The first count places have blocks. Growing leaves the slice alone if it is long enough.
	places []block
	count  int
}

// NewBuffer makes an empty buffer.
func (p *Pool) NewBuffer() Buffer {
	return Buffer{pool: p}
}

// Expect prepares an empty buffer to grow to so many bytes while others use it.
func (b *Buffer) Expect(capacity int) {
	b.places = make([]block, BlocksFor(capacity))
}

// Capacity is the bytes that the buffer holds.
func (b *Buffer) Capacity() int {
	return b.count * BlockBytes
}

// Grow raises the capacity to at least so many bytes. If the pool lacks them, it changes nothing and
// returns false. It never waits.
func (b *Buffer) Grow(capacity int) bool {
	count := BlocksFor(capacity)
	if count <= b.count {
		return true
	}
	b.makePlaces(count)
	if !b.pool.take(b.places[b.count:count]) {
		return false
	}
	b.count = count
	return true
}

func (b *Buffer) makePlaces(count int) {
	if count > len(b.places) {
		b.places = append(b.places, make([]block, count-len(b.places))...)
	}
}

// Trim gives up the blocks that the first so many bytes do not need.
func (b *Buffer) Trim(bytes int) {
	kept := BlocksFor(bytes)
	b.pool.unpin(b.places[kept:b.count]...)
	b.count = kept
}

// Release gives up all blocks. The buffer can be used again.
func (b *Buffer) Release() {
	b.Trim(0)
}

// Share makes b, which is empty, hold some bytes of source too, so that they outlive its release.
// It returns their offset in b.
func (b *Buffer) Share(source *Buffer, offset, bytes int) int {
	shared := source.places[offset/BlockBytes : BlocksFor(offset+bytes)]
	b.makePlaces(len(shared))
	b.count = copy(b.places, shared)
	b.pool.pin(shared)
	return offset % BlockBytes
}

// Piece returns the memory from offset to the end of its block, but at most so many bytes.
func (b *Buffer) Piece(offset, bytes int) []byte {
	piece := b.pool.bytes(b.places[offset/BlockBytes])[offset%BlockBytes:]
	return piece[:min(bytes, len(piece))]
}

// CopyIn copies source to offset.
func (b *Buffer) CopyIn(offset int, source []byte) {
	for done := 0; done < len(source); {
		done += copy(b.Piece(offset+done, BlockBytes), source[done:])
	}
}

// CopyOut fills destination from offset.
func (b *Buffer) CopyOut(destination []byte, offset int) {
	for done := 0; done < len(destination); {
		done += copy(destination[done:], b.Piece(offset+done, BlockBytes))
	}
}

// Array is an array of T in a buffer, which keeps indexes inside the budget and away from the
// garbage collector. T must hold no pointers, and its size must be a power of two.
type Array[T any] struct {
	buffer *Buffer
	offset int
	length int
}

// NewArray places an array at the first suitable offset from the given one. [ArrayBytes] is enough
// room for it.
func NewArray[T any](buffer *Buffer, offset, length int) Array[T] {
	size := elementBytes[T]()
	if size&(size-1) != 0 {
		panic("bufferpool: an array's elements would straddle blocks")
	}
	return Array[T]{buffer: buffer, offset: (offset + size - 1) &^ (size - 1), length: length}
}

// ArrayBytes is the most room that an array takes, alignment included.
func ArrayBytes[T any](length int) int {
	return (length + 1) * elementBytes[T]()
}

func elementBytes[T any]() int {
	var element T
	return int(unsafe.Sizeof(element))
}

// Len is the number of elements.
func (a Array[T]) Len() int {
	return a.length
}

// End is the offset after the last element.
func (a Array[T]) End() int {
	return a.offset + a.length*elementBytes[T]()
}

// At points at an element.
func (a Array[T]) At(index int) *T {
	if index < 0 || index >= a.length {
		panic("bufferpool: array index out of range")
	}
	size := elementBytes[T]()
	return (*T)(unsafe.Pointer(&a.buffer.Piece(a.offset+index*size, size)[0]))
}
