// Package admin is the worker's HTTP side.
//
//	open to all        /healthz, /readyz, /metrics and the page's static files, none with users' text
//	guarded, to read   the status page, /api and /debug/pprof
//	guarded, to act    /drain
//
// internal/httpaccess has the guard's rules.
package admin

import (
	"cmp"
	"context"
	"embed"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/shuttle-rss/shuttle/internal/httpaccess"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server/status"
)

const (
	// maxSurveyTime is how long measuring a shuffle's partitions goes on, and how long it waits its turn.
	maxSurveyTime = 3 * time.Second
	maxScrapes    = 8

	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)

//go:embed page
var page embed.FS

// Worker is what the pages show and do.
type Worker struct {
	Secret     protocol.Secret
	Metrics    *Metrics
	History    *History
	Health     func() error
	State      func() status.State
	Status     func() status.Report
	Partitions func(context.Context, protocol.Scope) (status.Partitions, bool)
	// Drain's context ends only when the server closes.
	Drain func(context.Context) error
}

type handler struct {
	Worker
	closing context.Context
	// surveying lets one survey run at a time.
	surveying chan struct{}
}

func newHandler(closing context.Context, worker Worker) http.Handler {
	h := &handler{Worker: worker, closing: closing, surveying: make(chan struct{}, 1)}
	guard := httpaccess.NewGuard(worker.Secret, time.Now)
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		worker.Metrics,
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", h.health)
	routes.HandleFunc("GET /readyz", h.readiness)
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	routes.HandleFunc("GET /static/{name}", serveFile)
	for path, read := range map[string]http.HandlerFunc{
		"/{$}":         serveFile,
		"/api/status":  h.status,
		"/api/history": h.history,
		"/api/partitions/{application}/{shuffle}": h.partitions,
		"/debug/pprof/{$}":                        listProfiles,
		"/debug/pprof/{name}":                     serveProfile,
	} {
		routes.Handle("GET "+path, guarded(guard.CheckRead, read))
	}
	routes.Handle("POST /drain", guarded(guard.CheckAction, h.drain))
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		header := response.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		// A page's address may have a ticket in it.
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")
		routes.ServeHTTP(response, request)
	})
}

func guarded(check func(http.Header, *http.Request) *httpaccess.Refusal, next http.HandlerFunc) http.HandlerFunc {
	return func(response http.ResponseWriter, request *http.Request) {
		switch refusal := check(response.Header(), request); {
		case refusal == nil:
			next(response, request)
		case request.URL.Path == "/":
			explanation, _ := page.ReadFile("page/refused.html")
			response.WriteHeader(refusal.Status)
			_, _ = response.Write(explanation)
		default:
			http.Error(response, refusal.Reason, refusal.Status)
		}
	}
}

func serveFile(response http.ResponseWriter, request *http.Request) {
	name := "page/" + cmp.Or(request.PathValue("name"), "index.html")
	if _, err := fs.Stat(page, name); err != nil {
		http.NotFound(response, request)
		return
	}
	http.ServeFileFS(response, request, page, name)
}

func (h *handler) health(response http.ResponseWriter, _ *http.Request) {
	answer(response, h.Health())
}

func (h *handler) readiness(response http.ResponseWriter, _ *http.Request) {
	if state := h.State(); state != status.Ready {
		http.Error(response, string(state), http.StatusServiceUnavailable)
		return
	}
	answer(response, nil)
}

func (h *handler) status(response http.ResponseWriter, _ *http.Request) {
	answerJSON(response, h.Status())
}

func (h *handler) history(response http.ResponseWriter, request *http.Request) {
	after, err := integerParameter(request, "after", 0)
	if err != nil {
		http.Error(response, err.Error(), http.StatusBadRequest)
		return
	}
	answerJSON(response, h.History.After(after))
}

func (h *handler) partitions(response http.ResponseWriter, request *http.Request) {
	id, badID := hex.DecodeString(request.PathValue("application"))
	shuffle, badNumber := strconv.ParseUint(request.PathValue("shuffle"), 10, 64)
	if badID != nil || len(id) != len(protocol.ApplicationID{}) || badNumber != nil {
		http.Error(response, "this takes an application's id and a shuffle's number", http.StatusBadRequest)
		return
	}
	select {
	case h.surveying <- struct{}{}:
		defer func() { <-h.surveying }()
	case <-request.Context().Done():
		return
	case <-time.After(maxSurveyTime):
		http.Error(response, "the worker is still measuring another shuffle", http.StatusServiceUnavailable)
		return
	}
	limited, cancel := context.WithTimeout(request.Context(), maxSurveyTime)
	defer cancel()
	partitions, found := h.Partitions(limited, protocol.Scope{Application: protocol.ApplicationID(id), Shuffle: shuffle})
	if !found {
		http.Error(response, "the worker does not have this shuffle", http.StatusNotFound)
		return
	}
	answerJSON(response, partitions)
}

func (h *handler) drain(response http.ResponseWriter, _ *http.Request) {
	// A drain bounds its own time. With the deadline still on, only the answer would be lost.
	_ = http.NewResponseController(response).SetWriteDeadline(time.Time{})
	answer(response, h.Drain(h.closing))
}

func integerParameter(request *http.Request, name string, fallback int64) (int64, error) {
	if !request.URL.Query().Has(name) {
		return fallback, nil
	}
	value, err := strconv.ParseInt(request.URL.Query().Get(name), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s must be a whole number", name)
	}
	return value, nil
}

func answer(response http.ResponseWriter, err error) {
	if err != nil {
		http.Error(response, err.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintln(response, "ok")
}

func answerJSON(response http.ResponseWriter, value any) {
	response.Header().Set("Content-Type", "application/json")
	// This fails only if the peer is gone.
	_ = json.NewEncoder(response).Encode(value)
}
