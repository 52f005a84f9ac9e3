//go:build external

package server

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/internal/httpaccess"
	"github.com/shuttle-rss/shuttle/internal/workertest"
)

// testdata/page.py has the checks. It prints what it wants done to the worker, and reads a line when that is done.
func TestThePageInChromium(t *testing.T) {
	chromium := workertest.Tool(t, "chromium")
	config := testConfig(t)
	config.MemoryBytes = 128 << 20
	config.Secret, _ = workertest.NewSecret(t)
	worker := start(t, config)
	for name, mebibytes := range map[string][]int{
		"skewed":                       {2, 2, 2, 100, 2, 2, 2, 2},
		"<script>alert(1)</script>":    {1, 1, 1},
		"<img src=x onerror=alert(1)>": {1},
		"../x":                         {1},
		"two\nlines \u202eflipped":     {1},
		strings.Repeat("long ", 200):   {1},
	} {
		application := roundTrip(t, worker, name, mebibytes...)
		defer func() { require.NoError(t, application.Close()) }()
	}
	// Through a proxy, the browser is a stranger to the worker.
	proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: worker.HTTPAddress()}))
	defer proxy.Close()
	operator := httpaccess.Client{Secret: config.Secret}
	reply, err := operator.Call(t.Context(), http.MethodGet, proxy.Listener.Addr().String(), "/")
	require.NoError(t, err)
	screenshots, err := filepath.Abs("../build/screenshots")
	require.NoError(t, err)
	settings, err := json.Marshal(map[string]string{
		"chromium": chromium, "screenshots": screenshots,
		"local": "http://" + worker.HTTPAddress(), "remote": proxy.URL, "ticket": reply.Ticket,
	})
	require.NoError(t, err)

	browser := exec.CommandContext(t.Context(), workertest.PythonTool(t, "python"), "testdata/page.py", string(settings))
	browser.Stderr = os.Stderr
	input, err := browser.StdinPipe()
	require.NoError(t, err)
	output, err := browser.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, browser.Start())
	steps := map[string]func(){
		"drain": func() { require.NoError(t, worker.Drain(t.Context())) },
		"stop":  func() { require.NoError(t, worker.Close()) },
		"start": func() {
			config.HTTP = worker.HTTPAddress()
			start(t, config)
		},
	}
	for wishes := bufio.NewScanner(output); wishes.Scan(); delete(steps, wishes.Text()) {
		steps[wishes.Text()]()
		_, err = fmt.Fprintln(input)
		require.NoError(t, err)
	}
	require.NoError(t, browser.Wait())
	require.Empty(t, steps)
}
