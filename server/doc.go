// Package server is the Shuttle worker. [Start] runs one in the calling process, which may have any
// number of them. A worker handles no signal, and logs and registers metrics only where its [Config] says.
//
// The package only wires the parts together: internal/transport serves the protocol, internal/store
// holds the shuffles, and internal/admin serves HTTP.
package server
