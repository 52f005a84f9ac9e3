// Package admin is the worker's HTTP side: /healthz, the Prometheus /metrics, and /drain.
package admin

import (
	"fmt"
	"net/http"
	"net/netip"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Worker is what the pages show and do.
type Worker struct {
	Snapshot func() Snapshot
	Health   func() error
	Drain    func() error
}

// Handler serves the pages.
func Handler(worker Worker) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collector(worker.Snapshot),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("GET /healthz", func(response http.ResponseWriter, _ *http.Request) {
		answer(response, worker.Health())
	})
	routes.HandleFunc("POST /drain", func(response http.ResponseWriter, request *http.Request) {
		if !fromLocalProgram(request) {
			http.Error(response, "only a program on the worker's own machine can drain it", http.StatusForbidden)
			return
		}
		// A drain bounds its own time. With the deadline still on, only the answer would be lost.
		_ = http.NewResponseController(response).SetWriteDeadline(time.Time{})
		answer(response, worker.Drain())
	})
	return routes
}

// fromLocalProgram keeps out other machines, and web pages: browsers send Origin with every POST.
func fromLocalProgram(request *http.Request) bool {
	peer, err := netip.ParseAddrPort(request.RemoteAddr)
	return err == nil && peer.Addr().IsLoopback() && request.Header.Get("Origin") == ""
}

func answer(response http.ResponseWriter, err error) {
	if err != nil {
		http.Error(response, err.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintln(response, "ok")
}
