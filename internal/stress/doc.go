// Package stress has the tests that hold a real worker process to its limits: of connections, of memory
// under many tiny batches, and of time. They read /proc, and so run on Linux only.
package stress
