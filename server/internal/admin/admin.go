// Package admin is the worker's HTTP side: /healthz and the Prometheus /metrics.
package admin

import (
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Handler serves the pages. It calls snapshot once for each scrape.
func Handler(snapshot func() Snapshot) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collector(snapshot),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("GET /healthz", func(response http.ResponseWriter, _ *http.Request) {
		// Taking a snapshot shows that the store's lock is not stuck.
		snapshot()
		_, _ = fmt.Fprintln(response, "ok")
	})
	return routes
}
