//go:build cgo

// Command c is libshuttle, the C ABI over the Go client. Build it with -buildmode=c-shared.
//
// shuttle.h has the contract, and exports.go its functions. C never holds a pointer into Go: it gets
// numbered handles (handles.go), and copies in C's own memory (memory.go). Each call runs under a guard
// that turns errors and panics into codes (errors.go).
package main

func main() {}
