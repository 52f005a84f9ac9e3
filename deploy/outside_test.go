//go:build external

package deploy_test

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/server"
)

const module = "github.com/shuttle-rss/shuttle"

func in(directory string, environment []string, name string, arguments ...string) *exec.Cmd {
	command := exec.Command(name, arguments...)
	command.Dir = directory
	command.Env = append(os.Environ(), environment...)
	return command
}

func unpack(t *testing.T, architecture string) string {
	directory, name := t.TempDir(), "shuttle-"+server.Version+"-linux-"+architecture
	workertest.Output(t, exec.Command("tar", "-xzf", "../dist/"+name+".tar.gz", "-C", directory))
	return filepath.Join(directory, name)
}

func TestOutsideTheArchivesAreWholeAndStatic(t *testing.T) {
	require.Equal(t, 2, strings.Count(workertest.Output(t, in("../dist", nil, "sha256sum", "-c", "SHA256SUMS")), ": OK"))
	for architecture, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		unpacked := unpack(t, architecture)
		for _, name := range []string{
			"LICENSE", "shuttle-spark-4.1.jar", "deploy/Dockerfile", "deploy/shuttle.service", "deploy/alerts.yaml",
			"deploy/grafana-dashboard.json", "deploy/helm/shuttle/Chart.yaml",
		} {
			require.FileExists(t, filepath.Join(unpacked, name))
		}
		program, err := elf.Open(filepath.Join(unpacked, "shuttle"))
		require.NoError(t, err)
		require.Equal(t, machine, program.Machine)
		require.Nil(t, program.Section(".interp"))
		require.NoError(t, program.Close())
	}
}

func TestOutsideTheArchiveRunsPySparkWithThreeSettings(t *testing.T) {
	unpacked := unpack(t, runtime.GOARCH)
	job, err := os.ReadFile("testdata/job.py")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(unpacked, "job.py"), job, 0o600))
	worker := startWorker(t, in(unpacked, []string{"TMPDIR=" + t.TempDir()},
		"./shuttle", "serve", "--listen=127.0.0.1:0", "--http=127.0.0.1:0"))
	submit := func(arguments ...string) string {
		environment := []string{"SPARK_LOCAL_IP=127.0.0.1", "PYSPARK_PYTHON=" + workertest.PythonTool(t, "python")}
		return workertest.Output(t, in(unpacked, environment, workertest.PythonTool(t, "spark-submit"),
			append(arguments, "job.py")...))
	}
	stock := submit()
	require.Contains(t, stock, "words:")
	require.Zero(t, workertest.Metric(t, worker.HTTP, "shuttle_pushed_bytes_total"))
	require.Equal(t, stock, submit("--jars", "shuttle-spark-4.1.jar",
		"--conf", "spark.plugins=io.shuttle.spark.ShuttlePlugin",
		"--conf", "spark.shuffle.manager=org.apache.spark.shuffle.shuttle.ShuttleShuffleManager",
		"--conf", "spark.shuttle.workers="+worker.Listen[0]))
	for _, moved := range []string{"pushed", "fetched", "sorted"} {
		require.Greater(t, workertest.Metric(t, worker.HTTP, "shuttle_"+moved+"_bytes_total"), 100_000, moved)
	}
	worker.stop(t)
}

// fromGit has Go take this repository's last commit by a git URL, into a module cache of its own. The
// usual cache serves as the proxy for the rest.
func fromGit(t *testing.T) (environment []string, commit string) {
	ask := func(name string, arguments ...string) string {
		return strings.TrimSpace(workertest.Output(t, exec.Command(name, arguments...)))
	}
	ask("go", "mod", "download")
	return []string{
		"GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + ask("git", "rev-parse", "--show-toplevel") + ".insteadOf",
		"GIT_CONFIG_VALUE_0=https://" + module,
		"GOPRIVATE=" + module,
		"GONOPROXY=" + module,
		"GOMODCACHE=" + t.TempDir(),
		"GOPROXY=file://" + ask("go", "env", "GOMODCACHE") + "/cache/download",
		"GOSUMDB=off",
		"GOFLAGS=-modcacherw -trimpath",
		"CGO_ENABLED=0",
	}, ask("git", "rev-parse", "HEAD")
}

func TestOutsideGoInstallWorksFromAGitURL(t *testing.T) {
	environment, commit := fromGit(t)
	directory := t.TempDir()
	workertest.Output(t, in(directory, append(environment, "GOBIN="+directory),
		"go", "install", module+"/cmd/shuttle@"+commit))
	worker := startWorker(t, in(directory, nil,
		"./shuttle", "serve", "--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--spill="+directory))
	table := workertest.Output(t, in(directory, nil, "./shuttle", "status", worker.HTTP))
	require.Regexp(t, "ready +"+server.Version, table)
	worker.stop(t)
}

func TestOutsideAModuleOfItsOwnEmbedsTheWorkerAsTheDocsShow(t *testing.T) {
	environment, commit := fromGit(t)
	docs, err := os.ReadFile("../docs/embedding.md")
	require.NoError(t, err)
	program := regexp.MustCompile("(?s)```go\n(package main.*?)```").FindSubmatch(docs)[1]
	directory := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(directory, "main.go"), program, 0o600))
	for _, step := range [][]string{{"mod", "init", "appliance"}, {"get", module + "/server@" + commit}, {"build"}} {
		workertest.Output(t, in(directory, environment, "go", step...))
	}
	worker := startWorker(t, in(directory, []string{"TMPDIR=" + directory}, "./appliance"))
	workertest.Output(t, exec.Command(filepath.Join(unpack(t, runtime.GOARCH), "shuttle"),
		"bench", "--workers", worker.Listen[0], "--size=8m", "--duration=1ms"))
	require.Greater(t, workertest.Metric(t, worker.HTTP, "shuttle_fetched_bytes_total"), 8<<20)
	worker.stop(t)
}
