package main

// #include <stdlib.h>
// #include "shuttle.h"
import "C"

import (
	"fmt"
	"math"
	"unsafe"

	client "github.com/shuttle-rss/shuttle/clients/go"
)

const (
	maxArgumentBytes = math.MaxInt32
	maxStreams       = 1 << 26
)

// borrow views the caller's bytes, for the length of a call.
func borrow(name string, bytes C.shuttle_bytes) ([]byte, error) {
	switch {
	case bytes.size > maxArgumentBytes:
		return nil, invalid("%s has %d bytes; the limit is %d", name, bytes.size, maxArgumentBytes)
	case bytes.data == nil && bytes.size > 0:
		return nil, isNull(name)
	default:
		return unsafe.Slice((*byte)(bytes.data), bytes.size), nil
	}
}

func streamsFromC(first *C.shuttle_stream, count C.size_t) ([]client.Stream, error) {
	if count > maxStreams {
		return nil, invalid("%d streams are expected; the limit is %d", count, maxStreams)
	}
	if first == nil && count > 0 {
		return nil, isNull("the list of expected streams")
	}
	var streams []client.Stream
	for _, stream := range unsafe.Slice(first, count) {
		attempt := client.Attempt{ID: uint64(stream.attempt), Map: uint32(stream._map)}
		streams = append(streams, client.Stream{Attempt: attempt, Partition: uint32(stream.partition)})
	}
	return streams, nil
}

func streamToC(stream client.Stream) C.shuttle_stream {
	return C.shuttle_stream{
		attempt:   C.uint64_t(stream.Attempt.ID),
		_map:      C.uint32_t(stream.Attempt.Map),
		partition: C.uint32_t(stream.Partition),
	}
}

// output is C memory for the results of one call at a time.
type output struct {
	memory   unsafe.Pointer
	capacity int
}

// room voids the last results. It never returns nil, so that even an empty result can be passed to memcpy.
func (o *output) room(bytes int) ([]byte, error) {
	if bytes >= o.capacity {
		capacity := bytes + bytes/4 + 1
		// Unlike C.malloc, this returns NULL instead of ending the process.
		grown := C.realloc(o.memory, C.size_t(capacity))
		if grown == nil {
			return nil, fmt.Errorf("there is no memory for a result of %d bytes", bytes)
		}
		o.memory = grown
		o.capacity = capacity
	}
	return unsafe.Slice((*byte)(o.memory), o.capacity)[:bytes], nil
}

// give copies a result, and points the caller at it.
func (o *output) give(destination *C.shuttle_bytes, result []byte) error {
	room, err := o.room(len(result))
	if err == nil {
		copy(room, result)
		point(destination, room)
	}
	return err
}

func (o *output) free() {
	C.free(o.memory)
	*o = output{}
}

func point(destination *C.shuttle_bytes, inC []byte) {
	setPointer(&destination.data, inC)
	destination.size = C.size_t(len(inC))
}

// setPointer stores an address as a number. Storing a pointer would show the garbage collector the old
// value, which the caller need not have initialised.
func setPointer[Pointer any](destination *Pointer, inC []byte) {
	*(*uintptr)(unsafe.Pointer(destination)) = uintptr(unsafe.Pointer(unsafe.SliceData(inC)))
}
