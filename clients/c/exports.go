package main

/*
#include "shuttle.h"

// Go has no const. With these, the compiler holds the exports against the header.
typedef const shuttle_config const_config;
typedef const shuttle_token const_token;
typedef const shuttle_stream const_stream;
*/
import "C"

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"unsafe"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/protocol"
)

// openShuffle keeps its placement in C's memory from the first request on, so that threads can share it.
type openShuffle struct {
	*client.Shuffle
	encoding  sync.Once
	placement C.shuttle_bytes
	failure   error
}

//export shuttle_start
func shuttle_start(config *C.const_config, made *C.shuttle_handle, report *C.shuttle_error) C.shuttle_code {
	return guard(report, func() error {
		return create(nil, made, func(ctx context.Context) (*client.Client, error) {
			converted, err := configFromC(config)
			if err != nil {
				return nil, err
			}
			return client.Start(ctx, converted)
		})
	})
}

//export shuttle_get_token
func shuttle_get_token(handle C.shuttle_handle, token *C.shuttle_token, report *C.shuttle_error) C.shuttle_code {
	return use(handle, report, shared, func(_ *object, application *client.Client) error {
		if token == nil {
			return isNull("the place for the token")
		}
		*(*protocol.Token)(unsafe.Pointer(token)) = application.Token()
		return nil
	})
}

//export shuttle_join
func shuttle_join(
	config *C.const_config, token *C.const_token, made *C.shuttle_handle, report *C.shuttle_error,
) C.shuttle_code {
	return guard(report, func() error {
		return create(nil, made, func(context.Context) (*client.Client, error) {
			if token == nil {
				return nil, isNull("the token")
			}
			converted, err := configFromC(config)
			if err != nil {
				return nil, err
			}
			return client.Join(converted, *(*protocol.Token)(unsafe.Pointer(token)))
		})
	})
}

//export shuttle_new_shuffle
func shuttle_new_shuffle(
	handle C.shuttle_handle, number C.uint64_t, made *C.shuttle_handle, report *C.shuttle_error,
) C.shuttle_code {
	return use(handle, report, shared, func(parent *object, application *client.Client) error {
		return create(parent, made, func(ctx context.Context) (*openShuffle, error) {
			shuffle, err := application.NewShuffle(ctx, uint64(number))
			return &openShuffle{Shuffle: shuffle}, err
		})
	})
}

//export shuttle_get_placement
func shuttle_get_placement(
	handle C.shuttle_handle, placement *C.shuttle_bytes, report *C.shuttle_error,
) C.shuttle_code {
	return use(handle, report, shared, func(used *object, shuffle *openShuffle) error {
		if placement == nil {
			return isNull("the place for the placement")
		}
		shuffle.encoding.Do(func() {
			encoded, err := json.Marshal(shuffle.Placement())
			shuffle.failure = errors.Join(err, used.output.give(&shuffle.placement, encoded))
		})
		point(placement, unsafe.Slice((*byte)(shuffle.placement.data), shuffle.placement.size))
		return shuffle.failure
	})
}

//export shuttle_open_shuffle
func shuttle_open_shuffle(
	handle C.shuttle_handle, placement C.shuttle_bytes, made *C.shuttle_handle, report *C.shuttle_error,
) C.shuttle_code {
	return use(handle, report, shared, func(parent *object, application *client.Client) error {
		return create(parent, made, func(context.Context) (*openShuffle, error) {
			encoded, err := borrow("the placement", placement)
			if err != nil {
				return nil, err
			}
			var decoded client.Placement
			if json.Unmarshal(encoded, &decoded) != nil {
				return nil, invalid("the placement is not one that shuttle_get_placement gave")
			}
			shuffle, err := application.OpenShuffle(decoded)
			if err != nil {
				return nil, invalidError{err}
			}
			return &openShuffle{Shuffle: shuffle}, nil
		})
	})
}

//export shuttle_drop
func shuttle_drop(handle C.shuttle_handle, report *C.shuttle_error) C.shuttle_code {
	return use(handle, report, shared, func(used *object, shuffle *openShuffle) error {
		return shuffle.Drop(used.ctx)
	})
}

//export shuttle_new_writer
func shuttle_new_writer(
	handle C.shuttle_handle, attempt C.uint64_t, mapIndex C.uint32_t, made *C.shuttle_handle, report *C.shuttle_error,
) C.shuttle_code {
	return use(handle, report, shared, func(parent *object, shuffle *openShuffle) error {
		return create(parent, made, func(ctx context.Context) (*client.Writer, error) {
			return shuffle.NewWriter(ctx, client.Attempt{ID: uint64(attempt), Map: uint32(mapIndex)}), nil
		})
	})
}

func writing(handle C.shuttle_handle, report *C.shuttle_error, write func(*client.Writer) error) C.shuttle_code {
	return use(handle, report, exclusive, func(_ *object, writer *client.Writer) error {
		return orElse(writer.Abort, func() error { return write(writer) })
	})
}

//export shuttle_write
func shuttle_write(
	handle C.shuttle_handle, partition C.uint32_t, record C.shuttle_bytes, report *C.shuttle_error,
) C.shuttle_code {
	return writing(handle, report, func(writer *client.Writer) error {
		bytes, err := borrow("the record", record)
		if err != nil {
			return err
		}
		return writer.Write(uint32(partition), bytes)
	})
}

//export shuttle_write_keyed
func shuttle_write_keyed(
	handle C.shuttle_handle, partition C.uint32_t, key, value C.shuttle_bytes, report *C.shuttle_error,
) C.shuttle_code {
	return writing(handle, report, func(writer *client.Writer) error {
		keyBytes, badKey := borrow("the key", key)
		valueBytes, badValue := borrow("the value", value)
		if err := errors.Join(badKey, badValue); err != nil {
			return err
		}
		return writer.WriteKeyed(uint32(partition), keyBytes, valueBytes)
	})
}

//export shuttle_finish
func shuttle_finish(
	handle C.shuttle_handle, streams **C.const_stream, count *C.size_t, report *C.shuttle_error,
) C.shuttle_code {
	return use(handle, report, exclusive, func(used *object, writer *client.Writer) error {
		if streams == nil || count == nil {
			return isNull("the place for the streams or their count")
		}
		written, err := writer.Close()
		if err != nil {
			return err
		}
		room, err := used.output.room(len(written) * C.sizeof_shuttle_stream)
		if err != nil {
			return err
		}
		converted := unsafe.Slice((*C.shuttle_stream)(used.output.memory), len(written))
		for index, stream := range written {
			converted[index] = streamToC(stream)
		}
		setPointer(streams, room)
		*count = C.size_t(len(written))
		return nil
	})
}

//export shuttle_new_reader
func shuttle_new_reader(
	handle C.shuttle_handle, expected *C.const_stream, count C.size_t, made *C.shuttle_handle, report *C.shuttle_error,
) C.shuttle_code {
	return newReader(handle, expected, count, made, report, (*client.Shuffle).NewReader)
}

//export shuttle_new_sorted_reader
func shuttle_new_sorted_reader(
	handle C.shuttle_handle, expected *C.const_stream, count C.size_t, made *C.shuttle_handle, report *C.shuttle_error,
) C.shuttle_code {
	return newReader(handle, expected, count, made, report, (*client.Shuffle).NewSortedReader)
}

func newReader[Reader any](
	handle C.shuttle_handle, expected *C.const_stream, count C.size_t, made *C.shuttle_handle, report *C.shuttle_error,
	open func(*client.Shuffle, context.Context, []client.Stream) (Reader, error),
) C.shuttle_code {
	return use(handle, report, shared, func(parent *object, shuffle *openShuffle) error {
		return create(parent, made, func(ctx context.Context) (none Reader, _ error) {
			streams, err := streamsFromC(expected, count)
			if err != nil {
				return none, err
			}
			return open(shuffle.Shuffle, ctx, streams)
		})
	})
}

//export shuttle_read
func shuttle_read(handle C.shuttle_handle, batch *C.shuttle_batch, report *C.shuttle_error) C.shuttle_code {
	return use(handle, report, exclusive, func(used *object, reader *client.Reader) error {
		if batch == nil {
			return isNull("the place for the batch")
		}
		next, err := reader.Next()
		if err != nil {
			return err
		}
		return orElse(reader.Close, func() error {
			batch.stream = streamToC(next.Stream)
			batch.continued = 0
			if next.Continued {
				batch.continued = 1
			}
			return used.output.give(&batch.records, next.Data)
		})
	})
}

//export shuttle_read_keyed
func shuttle_read_keyed(handle C.shuttle_handle, key, value *C.shuttle_bytes, report *C.shuttle_error) C.shuttle_code {
	return use(handle, report, exclusive, func(used *object, reader *client.SortedReader) error {
		if key == nil || value == nil {
			return isNull("the place for the key or the value")
		}
		nextKey, nextValue, err := reader.Next()
		if err != nil {
			return err
		}
		return orElse(reader.Close, func() error {
			room, err := used.output.room(len(nextKey) + len(nextValue))
			if err == nil {
				copy(room[copy(room, nextKey):], nextValue)
				point(key, room[:len(nextKey)])
				point(value, room[len(nextKey):])
			}
			return err
		})
	})
}

//export shuttle_close
func shuttle_close(handle C.shuttle_handle, report *C.shuttle_error) C.shuttle_code {
	return guard(report, func() error {
		closed, err := find(handle)
		if err != nil {
			return err
		}
		return closed.close()
	})
}
