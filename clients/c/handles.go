package main

// #include "shuttle.h"
import "C"

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	client "github.com/shuttle-rss/shuttle/clients/go"
)

// Handles are not runtime/cgo's, which panic when they are stale.
var (
	objects    sync.Map
	lastHandle atomic.Uint64
)

// object is what a handle stands for. Closing one ends its context, which ends the waits of its calls
// and of its children's; then it waits for those calls, and closes the children before itself.
type object struct {
	handle C.shuttle_handle
	parent *object
	ctx    context.Context
	cancel context.CancelFunc
	// children has *object keys.
	children sync.Map
	// output is where the results of the last call are.
	output output

	// Calls hold mutex: shared for a client or a shuffle, which are safe for concurrent use.
	mutex sync.RWMutex
	// value is nil once the object is closed.
	value any
}

// create makes a value, and stores its new handle. The parent is nil, or in use by the caller.
func create[T any](parent *object, handle *C.shuttle_handle, build func(context.Context) (T, error)) error {
	if handle == nil {
		return isNull("the place for the new handle")
	}
	*handle = 0
	ctx := context.Background()
	if parent != nil {
		ctx = parent.ctx
	}
	made := &object{handle: C.shuttle_handle(lastHandle.Add(1)), parent: parent}
	made.ctx, made.cancel = context.WithCancel(ctx)
	value, err := build(made.ctx)
	if err != nil {
		made.cancel()
		return err
	}
	made.value = value
	if parent != nil {
		parent.children.Store(made, nil)
	}
	objects.Store(made.handle, made)
	*handle = made.handle
	return nil
}

func find(handle C.shuttle_handle) (*object, error) {
	found, known := objects.Load(handle)
	if !known {
		return nil, invalid("handle %d is closed, or was never made", handle)
	}
	return found.(*object), nil
}

// access says whether a call can run beside others on its object.
type access bool

const (
	shared    access = false
	exclusive access = true
)

// use is the body of an exported function whose first argument is a handle to a T.
func use[T any](
	handle C.shuttle_handle, report *C.shuttle_error, how access, body func(*object, T) error,
) C.shuttle_code {
	return guard(report, func() error {
		used, err := find(handle)
		if err != nil {
			return err
		}
		var lock sync.Locker = &used.mutex
		if how == shared {
			lock = used.mutex.RLocker()
		}
		lock.Lock()
		defer lock.Unlock()
		value, suits := used.value.(T)
		if !suits {
			return invalid("handle %d is %s, and this call takes %s", handle, kindOf(used.value), kindOf(value))
		}
		return body(used, value)
	})
}

func kindOf(value any) string {
	switch value.(type) {
	case *client.Client:
		return "a client"
	case *openShuffle:
		return "a shuffle"
	case *client.Writer:
		return "a writer"
	case *client.Reader:
		return "a reader"
	case *client.SortedReader:
		return "a sorted reader"
	default:
		return "closed"
	}
}

func (o *object) close() (err error) {
	o.cancel()
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for child := range o.children.Range {
		err = errors.Join(err, child.(*object).close())
	}
	closed := o.value
	o.value = nil
	o.output.free()
	objects.Delete(o.handle)
	if o.parent != nil {
		o.parent.children.Delete(o)
	}
	switch closed := closed.(type) {
	case *client.Client:
		err = errors.Join(err, closed.Close())
	case *client.Writer:
		closed.Abort()
	case interface{ Close() }:
		closed.Close()
	}
	return err
}
