//go:build linux

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/perf"
)

// secured starts a worker with a new secret and TLS, and returns the flags for its clients.
func secured(t testing.TB) (worker *process, clientFlags []string) {
	secret, certificate := filepath.Join(t.TempDir(), "secret"), workertest.NewCertificate(t, "127.0.0.1", 2*time.Hour)
	require.NoError(t, exec.Command(binary, "secret", secret).Run())
	worker = serve(t,
		local(t, "--secret-file="+secret, "--tls-cert="+certificate.File, "--tls-key="+certificate.KeyFile)...)
	return worker, []string{"--secret-file=" + secret, "--tls-ca=" + certificate.File}
}

func (p *process) loadTest(t testing.TB, flags ...string) (report perf.Report) {
	command := exec.Command(binary, append([]string{"bench", "--json", "--workers=" + p.serving.Listen[0]}, flags...)...)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.NoError(t, json.Unmarshal(output, &report))
	return report
}

func TestANewSecretAndPEMFilesSecureAWorker(t *testing.T) {
	worker, flags := secured(t)
	require.Positive(t, worker.loadTest(t, append(flags, "--size=4m", "--duration=1ms")...).FetchBytesPerSecond)

	secret := flags[0][len("--secret-file="):]
	info, err := os.Stat(secret)
	require.NoError(t, err)
	require.EqualValues(t, 0o600, info.Mode())
	output, err := exec.Command(binary, "secret", secret).CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(output), "exists")
}

// BenchmarkTLS runs the load test against a plain worker and a secured one in turn.
func BenchmarkTLS(b *testing.B) {
	plain := serve(b, local(b)...)
	secure, flags := secured(b)
	figures := make(map[string][]float64)
	measure := func(name string, worker *process, flags []string) perf.Report {
		bytes := func() int { return workertest.Metric(b, worker.serving.HTTP, "shuttle_pushed_bytes_total") }
		seconds, pushed := worker.stat(b).CPUTime(), bytes()
		report := worker.loadTest(b, append(flags, "--mode=push,fetch", "--size=512m", "--duration=1s")...)
		for unit, value := range map[string]float64{
			"-push-GB/s":  report.PushBytesPerSecond / 1e9,
			"-fetch-GB/s": report.FetchBytesPerSecond / 1e9,
			"-CPU-s/GB":   (worker.stat(b).CPUTime() - seconds) * 1e9 / float64(bytes()-pushed),
		} {
			figures[name+unit] = append(figures[name+unit], value)
		}
		return report
	}
	for range 5 {
		without, with := measure("plain", plain, nil), measure("TLS", secure, flags)
		figures["push-ratio"] = append(figures["push-ratio"], with.PushBytesPerSecond/without.PushBytesPerSecond)
		figures["fetch-ratio"] = append(figures["fetch-ratio"], with.FetchBytesPerSecond/without.FetchBytesPerSecond)
	}
	reportSpreads(b, figures)
}

func reportSpreads(b *testing.B, figures map[string][]float64) {
	for unit, values := range figures {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
		b.Logf("%s: %.2f to %.2f", unit, values[0], values[len(values)-1])
	}
}
