//go:build external

package deploy_test

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/shuttle-rss/shuttle/internal/workertest"
)

const binary = "../dist/shuttle"

func TestEveryAlertFiresForASickWorkerOnly(t *testing.T) {
	promtool := workertest.Tool(t, "promtool")
	workertest.Output(t, exec.Command(promtool, "check", "rules", "alerts.yaml"))
	workertest.Output(t, exec.Command(promtool, "test", "rules", "testdata/alerts_test.yaml"))
}

func TestTheDashboardsQueriesAndTheMetricsAreWellFormed(t *testing.T) {
	promtool := workertest.Tool(t, "promtool")
	content, err := os.ReadFile("grafana-dashboard.json")
	require.NoError(t, err)
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal(content, &dashboard))
	var rules []any
	variables := strings.NewReplacer("$instance", ".+", "$__rate_interval", "1m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			rules = append(rules, map[string]any{"record": "panel", "expr": variables.Replace(target.Expr)})
		}
	}
	require.NotEmpty(t, rules)
	content, err = yaml.Marshal(map[string]any{"groups": []any{map[string]any{"name": "dashboard", "rules": rules}}})
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "rules.yaml")
	require.NoError(t, os.WriteFile(file, content, 0o600))
	workertest.Output(t, exec.Command(promtool, "check", "rules", "--lint=none", file))

	worker := startWorker(t, exec.Command(binary, "serve",
		"--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--spill="+t.TempDir()))
	response, err := http.Get("http://" + worker.HTTP + "/metrics")
	require.NoError(t, err)
	defer func() { require.NoError(t, response.Body.Close()) }()
	lint := exec.Command(promtool, "check", "metrics")
	lint.Stdin = response.Body
	workertest.Output(t, lint)
}

func TestSystemdTakesTheUnit(t *testing.T) {
	analyze := workertest.Tool(t, "systemd-analyze")
	unit, err := os.ReadFile("shuttle.service")
	require.NoError(t, err)
	built, err := filepath.Abs(binary)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "shuttle.service")
	installed := strings.ReplaceAll(string(unit), "/usr/local/bin/shuttle", built)
	require.NoError(t, os.WriteFile(file, []byte(installed), 0o644))
	complaints, err := exec.Command(analyze, "verify", file).CombinedOutput()
	require.NoError(t, err, "%s", complaints)
	require.NotContains(t, string(complaints), "shuttle.service")
}

type probe struct {
	HTTPGet struct{ Path string } `yaml:"httpGet"`
}

type manifest struct {
	Kind string
	Spec struct {
		ClusterIP string `yaml:"clusterIP"`
		Template  struct {
			Spec struct {
				Containers []struct {
					Args      []string
					Env       []struct{ Name, Value string }
					Liveness  probe `yaml:"livenessProbe"`
					Readiness probe `yaml:"readinessProbe"`
				}
			}
		}
	}
}

func TestTheChartsCommandRunsAWorkerThatPassesItsProbes(t *testing.T) {
	helm := workertest.Tool(t, "helm")
	workertest.Output(t, exec.Command(helm, "lint", "--strict", "helm/shuttle"))
	require.Error(t, exec.Command(helm, "template", "helm/shuttle", "--set", "replicaCount=2").Run(), "a mistyped value")
	onHDFS := workertest.Output(t, exec.Command(helm, "template", "helm/shuttle", "--set", "spill={hdfs://name/s}"))
	require.Contains(t, onHDFS, "--spill=hdfs://name/s")
	require.Equal(t, 1, strings.Count(onHDFS, "--spill"))
	rendered := yaml.NewDecoder(strings.NewReader(workertest.Output(t, exec.Command(helm, "template", "helm/shuttle",
		"--set", "memory=1Gi,tlsSecretName=tls,podMonitor=true,extraArgs={--quota=1g}"))))
	byKind := make(map[string]manifest)
	for next := (manifest{}); rendered.Decode(&next) == nil; next = (manifest{}) {
		byKind[next.Kind] = next
	}
	require.Len(t, byKind, 4)
	require.Equal(t, "None", byKind["Service"].Spec.ClusterIP)

	secret := filepath.Join(t.TempDir(), "secret")
	workertest.Output(t, exec.Command(binary, "secret", secret))
	certificate := workertest.NewCertificate(t, "shuttle", 24*time.Hour)
	here := strings.NewReplacer(":7460", "127.0.0.1:0", ":7461", "127.0.0.1:0", "/var/lib/shuttle", t.TempDir(),
		"/etc/shuttle/secret/secret", secret,
		"/etc/shuttle/tls/tls.crt", certificate.File, "/etc/shuttle/tls/tls.key", certificate.KeyFile)
	container := byKind["StatefulSet"].Spec.Template.Spec.Containers[0]
	command := exec.Command(binary)
	for _, argument := range container.Args {
		command.Args = append(command.Args, here.Replace(argument))
	}
	for _, variable := range container.Env {
		command.Env = append(command.Env, variable.Name+"="+here.Replace(variable.Value))
	}
	worker := startWorker(t, command)
	for _, probe := range []probe{container.Liveness, container.Readiness} {
		require.NotEmpty(t, probe.HTTPGet.Path)
		response, err := http.Get("http://" + worker.HTTP + probe.HTTPGet.Path)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, http.StatusOK, response.StatusCode)
	}
	require.Error(t, exec.Command(binary, "drain", "--http", worker.HTTP).Run(), "the worker has the secret")
	worker.stop(t)
}
