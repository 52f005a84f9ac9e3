package bufferpool

import "unsafe"

// Buffer is a string of blocks, addressed as if they were one piece of memory.
//
// It has one owner, who must release it. Others may read or write its bytes at the same time, but
// not while the owner grows, trims or releases it.
type Buffer struct {
	pool   *Pool
	blocks []block
}

// NewBuffer makes an empty buffer.
func (p *Pool) NewBuffer() Buffer {
	return Buffer{pool: p}
}

// Capacity is the bytes that the buffer holds.
func (b *Buffer) Capacity() int {
	return len(b.blocks) * BlockBytes
}

// Grow raises the capacity to at least so many bytes. If the pool lacks them, it changes nothing and
// returns false. It never waits.
func (b *Buffer) Grow(capacity int) bool {
	missing := BlocksFor(capacity) - len(b.blocks)
	if missing <= 0 {
		return true
	}
	var ok bool
	b.blocks, ok = b.pool.take(b.blocks, missing)
	return ok
}

// Trim gives up the blocks that the first so many bytes do not need.
func (b *Buffer) Trim(bytes int) {
	kept := BlocksFor(bytes)
	b.pool.unpin(b.blocks[kept:]...)
	b.blocks = b.blocks[:kept]
}

// Release gives up all blocks. The buffer can be used again.
func (b *Buffer) Release() {
	b.Trim(0)
}

// Share makes b, which is empty, hold some bytes of source too, so that they outlive its release.
// It returns their offset in b.
func (b *Buffer) Share(source *Buffer, offset, bytes int) int {
	b.blocks = append(b.blocks, source.blocks[offset/BlockBytes:BlocksFor(offset+bytes)]...)
	b.pool.pin(b.blocks)
	return offset % BlockBytes
}

// Piece returns the memory from offset to the end of its block, but at most so many bytes.
func (b *Buffer) Piece(offset, bytes int) []byte {
	piece := b.pool.bytes(b.blocks[offset/BlockBytes])[offset%BlockBytes:]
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
