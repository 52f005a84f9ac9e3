// Package transport connects sockets to the store.
//
//	listener -> gnet event loop -> session -> store.Push      and the acknowledgement, at once
//	                                   \----> replier         one goroutine, for all that may wait
//
// A session decodes a connection's frames on an event loop, where nothing may wait. It reads the data
// of pushes from the socket straight into the store's memory.
//
// gnet has no TLS, so a TLS connection has a goroutine in place of the event loop: see tls.go.
//
// gnet never writes: it would copy what a socket refuses into a heap buffer with no bound. Replies go
// to the socket from the session while no reply is pending, and otherwise from the replier, so they
// keep the order of their requests.
package transport
