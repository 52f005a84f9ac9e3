package server

import (
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/internal/httpaccess"
	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server/status"
)

func TestTheStatusShowsAShuffleAndItsSkew(t *testing.T) {
	worker := start(t, testConfig(t))
	application := roundTrip(t, worker, "report", 1, 30, 1)
	report := getJSON[status.Report](t, worker, "/api/status")
	require.Equal(t, status.Ready, report.State)
	require.EqualValues(t, 32<<20, report.PushedBytes)
	listed := report.Applications[0]
	require.Equal(t, application.Token().Application().String(), listed.ID)
	require.Positive(t, listed.SpilledBytes)

	path := "/api/partitions/" + listed.ID + "/0"
	partitions := getJSON[status.Partitions](t, worker, path)
	require.EqualValues(t, 1, partitions.Largest[0].Number)
	require.EqualValues(t, 30<<20, partitions.Largest[0].Bytes())
	require.EqualValues(t, 1<<20, partitions.MedianBytes)
	workertest.Await(t, "the push shows in the rates", func() bool {
		return slices.ContainsFunc(getJSON[[]status.Sample](t, worker, "/api/history"),
			func(sample status.Sample) bool { return sample.PushRate > 0 })
	})
	require.Empty(t, getJSON[[]status.Sample](t, worker, "/api/history?after=99999999999999"))

	require.NoError(t, application.Close())
	for path, wanted := range map[string]int{
		path:                                    http.StatusNotFound,
		"/api/partitions/abcd/0":                http.StatusBadRequest,
		"/api/partitions/" + listed.ID + "/-1":  http.StatusBadRequest,
		"/api/history?after=noon":               http.StatusBadRequest,
		"/debug/pprof/profile?seconds=99999999": http.StatusBadRequest,
		"/debug/pprof/cmdline":                  http.StatusNotFound,
		"/static/..%2fadmin.go":                 http.StatusNotFound,
	} {
		code, _ := get(t, worker, "", path)
		require.Equal(t, wanted, code, path)
	}
}

func TestADrainingWorkerIsAliveButNotReady(t *testing.T) {
	worker := start(t, testConfig(t))
	code, _ := get(t, worker, "", "/readyz")
	require.Equal(t, http.StatusOK, code)
	require.NoError(t, worker.Drain(t.Context()))
	code, body := get(t, worker, "", "/readyz")
	require.Equal(t, http.StatusServiceUnavailable, code)
	require.Equal(t, "draining\n", body)
	code, _ = get(t, worker, "", "/healthz")
	require.Equal(t, http.StatusOK, code)
}

func TestStrangersGetProbesAndMetricsAndNoNamesOrSecrets(t *testing.T) {
	const secretText, name, stranger = "THESECRETOFTHECLUSTERTHATISUNDERTEST", "../<script>payroll\n", "worker.example"
	config := testConfig(t)
	config.HTTP = ":0"
	_, err := Start(config)
	require.ErrorContains(t, err, "takes a cluster secret")

	config.HTTP = "127.0.0.1:0"
	config.Secret, err = protocol.ParseSecret([]byte(secretText))
	require.NoError(t, err)
	worker := start(t, config)
	application := roundTrip(t, worker, name, 30)
	defer func() { require.NoError(t, application.Close()) }()
	token := application.Token()
	// A proven call of any kind gives a ticket.
	operator := httpaccess.Client{Secret: config.Secret}
	reply, err := operator.Call(t.Context(), http.MethodPost, worker.HTTPAddress(), "/drain")
	require.NoError(t, err)

	for _, path := range []string{"/healthz", "/readyz", "/metrics", "/static/page.js"} {
		code, body := get(t, worker, stranger, path)
		require.NotEqual(t, http.StatusUnauthorized, code, path)
		require.NotContains(t, body, "payroll", path)
	}
	for _, path := range []string{
		"/", "/api/status", "/api/history", "/api/partitions/" + token.Application().String() + "/0",
		"/debug/pprof/", "/debug/pprof/heap", "/debug/pprof/goroutine",
	} {
		code, _ := get(t, worker, stranger, path)
		require.Equal(t, http.StatusUnauthorized, code, path)
		code, body := get(t, worker, stranger, path+"?ticket="+reply.Ticket)
		require.Equal(t, http.StatusOK, code, path)
		for _, hidden := range []string{secretText, token.Directory(), "<script>"} {
			require.NotContains(t, body, hidden, path)
		}
	}
	require.Equal(t, name, getJSON[status.Report](t, worker, "/api/status").Applications[0].Name)
	require.NoError(t, filepath.WalkDir(filepath.Dir(config.Spill[0]), func(path string, _ fs.DirEntry, err error) error {
		require.NotContains(t, path, "payroll")
		return err
	}))
}

func TestSilentConnectionsAreCappedAndCannotFailAProbe(t *testing.T) {
	worker := start(t, testConfig(t))
	var first net.Conn
	for range 200 {
		silent, err := net.Dial("tcp", worker.HTTPAddress())
		require.NoError(t, err)
		defer func() { require.NoError(t, silent.Close()) }()
		if first == nil {
			first = silent
		}
	}
	code, _ := get(t, worker, "", "/healthz")
	require.Equal(t, http.StatusOK, code)
	require.NoError(t, first.SetReadDeadline(time.Now().Add(5*time.Second)))
	_, err := first.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)
}

func TestTheDocsDashboardAndAlertsNameTheMetricsThatExist(t *testing.T) {
	worker := start(t, testConfig(t))
	require.NoError(t, roundTrip(t, worker, "", 3).Close())
	_, text := get(t, worker, "", "/metrics")
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	require.NoError(t, err)
	require.Contains(t, text, `shuttle_request_duration_seconds_count{kind="push"} 4`, "three batches, and the end")
	require.NotContains(t, text, `shuttle_request_duration_seconds_count{kind="fetch"} 0`)

	mention := regexp.MustCompile(`(shuttle_\w+)(?:\{(\w+)!?=\\?"(\w+))?`)
	for _, path := range []string{"../deploy/alerts.yaml", "../deploy/grafana-dashboard.json", "../docs/monitoring.md"} {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		mentions := mention.FindAllStringSubmatch(string(content), -1)
		require.NotEmpty(t, mentions)
		for _, found := range mentions {
			name, label, value := found[1], found[2], found[3]
			series := `(?m)^` + name + `[ {]`
			if label != "" {
				series += `.*` + label + `="` + value + `"`
			}
			documented := strings.HasSuffix(path, ".md") && families[name] != nil
			require.True(t, documented || regexp.MustCompile(series).MatchString(text), "%s names %s", path, found[0])
		}
	}
	docs, err := os.ReadFile("../docs/monitoring.md")
	require.NoError(t, err)
	for name := range families {
		require.True(t, !strings.HasPrefix(name, "shuttle_") || strings.Contains(string(docs), "`"+name+"`"),
			"docs/monitoring.md lacks %s", name)
	}
}
