// Package client writes and reads shuffles on Shuttle workers.
//
// One process starts an application with [Start], and keeps its data alive until it closes the
// [Client]. Others take part with [Join] and [Client.OpenShuffle].
// Each map attempt has a [Writer], which says what streams
// it wrote. The caller picks one winning attempt for each map, and gives their streams to a
// [Reader], which proves that it has all of them, exactly once, before it returns anything. If the
// records have keys, workers sort them meanwhile, and a [SortedReader] merges them into one order.
//
// A Client and a [Shuffle] are safe for concurrent use. A Writer or a Reader has one user, and
// pipelines its requests to workers with no goroutine: the sockets' buffers do the rest.
package client
