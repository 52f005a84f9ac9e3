//go:build linux

package main

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	client "github.com/shuttle-rss/shuttle/clients/go"
)

func run(t *testing.T, arguments ...string) (string, error) {
	output, err := exec.CommandContext(t.Context(), binary, arguments...).CombinedOutput()
	return string(output), err
}

func mustRun(t *testing.T, arguments ...string) string {
	output, err := run(t, arguments...)
	require.NoError(t, err, output)
	return output
}

func statusJSON(t *testing.T, arguments ...string) []workerStatus {
	output := mustRun(t, append([]string{"status", "--json"}, arguments...)...)
	requireHarmless(t, output)
	var parsed struct{ Workers []workerStatus }
	require.NoError(t, json.Unmarshal([]byte(output), &parsed))
	return parsed.Workers
}

func requireHarmless(t *testing.T, output string) {
	for _, r := range output {
		require.True(t, r == '\n' || strconv.IsPrint(r), "%q in %q", r, output)
	}
}

func TestStatusSumsUpSeveralWorkersAndNamesThoseThatAreSilent(t *testing.T) {
	first, second := serve(t, local(t)...), serve(t, local(t)...)
	application, err := client.Start(t.Context(), client.Config{
		Workers: []string{first.serving.Listen[0], second.serving.Listen[0]}, Name: "nightly report",
	})
	require.NoError(t, err)
	defer func() { require.NoError(t, application.Close()) }()
	shuffle, err := application.NewShuffle(t.Context(), 0)
	require.NoError(t, err)
	writeMebibytes(t, shuffle, 20, 2)

	output := mustRun(t, "status", first.serving.HTTP, " HTTP://"+second.serving.HTTP+"/")
	require.Regexp(t, first.serving.HTTP+` +ready .* 10 MiB of `, output)
	require.Regexp(t, `(?m)^[0-9a-f]{8} +2 +1 +20 MiB +0 B +nightly report$`, output)
	require.Contains(t, output, "Status page: http://"+second.serving.HTTP+"/\n")
	both := first.serving.HTTP + "," + second.serving.HTTP
	workers := statusJSON(t, "--http", both)
	require.Len(t, workers, 2)
	require.EqualValues(t, 10<<20, workers[1].PushedBytes)

	second.kill()
	output, err = run(t, "status", "--http", both)
	require.Error(t, err)
	require.Regexp(t, first.serving.HTTP+` +ready`, output)
	require.Regexp(t, "No status from "+second.serving.HTTP+".*refused", output)
	require.Contains(t, output, "1 of 2 workers gave no status")
}

func TestHostileNamesStayTextInTheTableAndInJSON(t *testing.T) {
	worker := serve(t, local(t)...)
	names := []string{"<script>", "../x", "two\nlines", "a\tcolumn", "\x1b[2J", "\u009b2J", "\u202eflipped", "%s", "售票"}
	for _, name := range names {
		worker.connect(t, name)
	}
	table := mustRun(t, "status", worker.serving.HTTP)
	requireHarmless(t, table)
	for _, shown := range []string{"<script>", "../x", `"two\nlines"`, `"a\tcolumn"`, `"\x1b[2J"`, "%s", "售票"} {
		require.Contains(t, table, "  "+shown+"\n")
	}
	var listed []string
	for _, application := range statusJSON(t, worker.serving.HTTP)[0].Applications {
		listed = append(listed, application.Name)
	}
	require.ElementsMatch(t, names, listed)
}

func TestAnAnswerThatIsNoWorkersStaysText(t *testing.T) {
	messages := map[int]string{http.StatusOK: "not that of a Shuttle worker", http.StatusTeapot: `\x1b[2J`}
	for code, message := range messages {
		other := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, _ *http.Request) {
			http.Error(response, "\x1b[2J", code)
		}))
		output, err := run(t, "status", other.URL)
		other.Close()
		require.Error(t, err)
		requireHarmless(t, output)
		require.Contains(t, output, message)
	}
}

func TestAWorkerWithASecretAsksForIt(t *testing.T) {
	right, wrong := filepath.Join(t.TempDir(), "secret"), filepath.Join(t.TempDir(), "secret")
	mustRun(t, "secret", right)
	mustRun(t, "secret", wrong)
	worker := serve(t, local(t, "--secret-file", right)...)

	// Through a proxy, the commands are strangers to the worker.
	proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: worker.serving.HTTP}))
	defer proxy.Close()
	for _, command := range [][]string{{"status", proxy.URL}, {"drain", "--http", worker.serving.HTTP}} {
		output, err := run(t, command...)
		require.Error(t, err)
		require.Contains(t, output, "give --secret-file")
		output, err = run(t, append(command, "--secret-file", wrong)...)
		require.Error(t, err)
		require.Contains(t, output, "the secret is not the worker's")
	}
	reported := statusJSON(t, proxy.URL, "--secret-file", right)[0]
	require.EqualValues(t, "ready", reported.State)
	for link, wanted := range map[string]int{reported.Page: http.StatusOK, proxy.URL: http.StatusUnauthorized} {
		response, err := http.Get(link)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, wanted, response.StatusCode)
	}
	mustRun(t, "drain", "--http", proxy.URL, "--secret-file", right)
	require.NoError(t, worker.Wait())
}

func TestAddressesAsPeopleTypeThemAndNamesForMany(t *testing.T) {
	lookup := func(_ context.Context, _, host string) (found []netip.Addr, _ error) {
		for text := range strings.FieldsSeq(map[string]string{
			"pods": "192.0.2.2 2001:db8::1 192.0.2.1", "one": "192.0.2.3", "me": "127.0.1.1", "localhost": "::1 127.0.0.1",
		}[host]) {
			found = append(found, netip.MustParseAddr(text))
		}
		return found, nil
	}
	workers, err := findWorkers(t.Context(), lookup, []string{"Pods, one:80\r", "me,localhost,", ":1", "0.0.0.0:1", "::1"})
	require.NoError(t, err)
	var addresses []string
	for _, worker := range workers {
		addresses = append(addresses, worker.HTTP)
	}
	require.Equal(t, []string{
		"192.0.2.1:7461", "192.0.2.2:7461", "one:80", "127.0.1.1:7461", "localhost:7461", "127.0.0.1:1", "[::1]:7461",
	}, addresses)
	for _, bad := range []string{"", "host:port", "https://host", "host/path", "a b"} {
		_, err := findWorkers(t.Context(), lookup, []string{bad})
		require.Error(t, err, bad)
	}
}

func FuzzHTTPAddress(f *testing.F) {
	f.Add("http://[::1]:7461/")
	f.Fuzz(func(t *testing.T, text string) {
		if host, port, err := httpAddress(text); err == nil {
			requireHarmless(t, net.JoinHostPort(host, port))
		}
	})
}
