package admin

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"runtime/pprof"
	"runtime/trace"
	"time"

	"github.com/shuttle-rss/shuttle/internal/httpaccess"
)

// This file stands in for net/http/pprof. Merely importing that puts profiles, unguarded, on the
// default ServeMux of every program that embeds the worker.

const (
	defaultRecordingSeconds = 30
	maxRecordingSeconds     = 300
)

func listProfiles(response http.ResponseWriter, request *http.Request) {
	response.Header().Set("Content-Type", "text/html; charset=utf-8")
	link := func(name, parameter, value string) {
		query := url.Values{parameter: {value}}
		if ticket := request.URL.Query().Get(httpaccess.TicketParameter); ticket != "" {
			query.Set(httpaccess.TicketParameter, ticket)
		}
		_, _ = fmt.Fprintf(response, "<li><a href=\"%s?%s\">%s</a>\n", name, html.EscapeString(query.Encode()), name)
	}
	_, _ = io.WriteString(response, `<!doctype html><title>Shuttle</title>`+
		`<link rel="stylesheet" href="../../static/page.css">`+
		"<header><h1>Profiles</h1></header><p>Give any of these links to <code>go tool pprof</code>.<ul>\n")
	link("profile", "seconds", "10")
	for _, profile := range pprof.Profiles() {
		link(profile.Name(), "debug", "0")
	}
}

func serveProfile(response http.ResponseWriter, request *http.Request) {
	switch name := request.PathValue("name"); name {
	case "profile":
		record(response, request, pprof.StartCPUProfile, pprof.StopCPUProfile)
	case "trace":
		record(response, request, trace.Start, trace.Stop)
	default:
		profile := pprof.Lookup(name)
		debug, err := integerParameter(request, "debug", 0)
		if profile == nil || err != nil {
			http.NotFound(response, request)
			return
		}
		response.Header().Set("Content-Type", "application/octet-stream")
		if debug > 0 {
			response.Header().Set("Content-Type", "text/plain; charset=utf-8")
		}
		// Level 2 prints functions' arguments, and keys and tokens are passed by value.
		_ = profile.WriteTo(response, int(min(max(debug, 0), 1)))
	}
}

func record(response http.ResponseWriter, request *http.Request, start func(io.Writer) error, stop func()) {
	seconds, err := integerParameter(request, "seconds", defaultRecordingSeconds)
	if err != nil || seconds < 1 || seconds > maxRecordingSeconds {
		http.Error(response, fmt.Sprintf("seconds must be from 1 to %d", maxRecordingSeconds), http.StatusBadRequest)
		return
	}
	length := time.Duration(seconds) * time.Second
	// If this fails, the usual deadline only cuts a long recording short.
	_ = http.NewResponseController(response).SetWriteDeadline(time.Now().Add(length + writeTimeout))
	response.Header().Set("Content-Type", "application/octet-stream")
	if err := start(response); err != nil {
		http.Error(response, err.Error(), http.StatusConflict)
		return
	}
	defer stop()
	select {
	case <-time.After(length):
	case <-request.Context().Done():
	}
}
