//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/server"
)

// binary is built as users build it, whatever flags the tests have.
var binary string

func TestMain(m *testing.M) {
	directory, err := os.MkdirTemp("", "shuttle-test-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(directory) }()
	binary = filepath.Join(directory, "shuttle")
	if output, err := exec.Command("go", "build", "-o", binary, ".").CombinedOutput(); err != nil {
		panic(string(output))
	}
	m.Run()
}

type process struct {
	*exec.Cmd
	log     *bufio.Reader
	serving struct {
		Listen, Spill []string
		HTTP, Memory  string
	}
}

func serve(t testing.TB, arguments ...string) *process {
	p := &process{Cmd: exec.Command(binary, append([]string{"serve"}, arguments...)...)}
	log, err := p.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, p.Start())
	t.Cleanup(p.kill)
	p.log = bufio.NewReader(log)
	line, _ := p.log.ReadBytes('\n')
	require.NoError(t, json.Unmarshal(line, &p.serving), "%s", line)
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill()
	_ = p.Wait()
}

func local(t testing.TB, more ...string) []string {
	return append([]string{"--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--spill=" + t.TempDir()}, more...)
}

func (p *process) connect(t testing.TB, name string) *client.Client {
	application, err := client.Start(t.Context(),
		client.Config{Workers: p.serving.Listen, Name: name, DisableCompression: true})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, application.Close()) })
	return application
}

func (p *process) newShuffle(t testing.TB) *client.Shuffle {
	shuffle, err := p.connect(t, "").NewShuffle(t.Context(), 0)
	require.NoError(t, err)
	return shuffle
}

func TestSettingsComeFromTheEnvironmentAsPeopleTypeThem(t *testing.T) {
	first, second := t.TempDir(), t.TempDir()
	t.Setenv("SHUTTLE_LISTEN", " LOCALHOST:0, unix:"+filepath.Join(first, "socket")+",")
	t.Setenv("SHUTTLE_HTTP", "127.0.0.1:0\r")
	t.Setenv("SHUTTLE_MEMORY", " 2g\r")
	t.Setenv("SHUTTLE_SPILL", first+", "+second)
	t.Setenv("SHUTTLE_LOG_LEVEL", "INFO ")
	t.Setenv("SHUTTLE_LEASE", " 10M\r")
	worker := serve(t)
	require.Len(t, worker.serving.Listen, 2)
	require.Equal(t, "2.0 GiB", worker.serving.Memory)
	require.Equal(t, []string{first, second}, worker.serving.Spill)
	response, err := http.Get("http://" + worker.serving.HTTP + "/healthz")
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusOK, response.StatusCode)

	worker.kill()
	worker = serve(t)
	require.NoError(t, worker.Process.Signal(syscall.SIGTERM))
	require.NoError(t, worker.Wait())
	require.NoFileExists(t, filepath.Join(first, "socket"))
}

func TestSizes(t *testing.T) {
	for text, wanted := range map[string]size{
		"4g": 4 << 30, "4G": 4 << 30, "4GiB": 4 << 30, " 4 gib ": 4 << 30, "4Gi": 4 << 30, "4 g": 4 << 30,
		"4GB": 4e9, "1.5m": 3 << 19, "4096": 4096, "0": 0,
	} {
		var parsed size
		require.NoError(t, parsed.UnmarshalText([]byte(text)))
		require.Equal(t, wanted, parsed, text)
	}
}

func FuzzSize(f *testing.F) {
	f.Add("1.5 GiB")
	f.Fuzz(func(t *testing.T, text string) {
		var parsed size
		if parsed.UnmarshalText([]byte(text)) == nil {
			require.GreaterOrEqual(t, parsed, size(0))
		}
	})
}

func TestBadSettingsAreRefusedByName(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { require.NoError(t, taken.Close()) }()
	file := filepath.Join(t.TempDir(), "precious")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	for argument, message := range map[string]string{
		"--listen=0.0.0.0:0":                "make one with `shuttle secret FILE`",
		"--listen=:0":                       "make one with `shuttle secret FILE`",
		"--listen=host:port":                "is not an address",
		"--listen=" + taken.Addr().String(): "address already in use",
		"--listen=unix:" + file:             "address already in use",
		"--http=" + taken.Addr().String():   "cannot serve HTTP",
		"--memory=lots":                     "--memory: \"lots\" is not a size",
		"--memory=1,5g":                     "ambiguous",
		"--memory=512":                      "memory is 512 B, and must be from 32 MiB",
		"--memory=0":                        "memory is 0 B",
		"--sort-run=1k":                     "the sort run is 1.0 KiB",
		"--spill=" + file:                   "cannot spill to " + file,
		"--spill=s3://bucket":               "local directory",
		"--spill=hdfs://127.0.0.1:1/x":      "cannot spill to hdfs://127.0.0.1:1/x",
		"--lease=1ms":                       "at least 1s",
		"--lease=300":                       "is not a time",
		"--log-level=loud":                  "not a log level",
		"--memroy=1g":                       "did you mean \"--memory\"",
	} {
		arguments := slices.Concat([]string{"serve"}, local(t, argument))
		output, err := exec.CommandContext(t.Context(), binary, arguments...).CombinedOutput()
		require.Error(t, err, argument)
		require.Contains(t, string(output), message)
	}
	require.FileExists(t, file)
}

func TestAnApplicationsNameStaysTextInTheLog(t *testing.T) {
	worker := serve(t, local(t)...)
	name := "a\"\n{\"level\":\"fatal\"}\x1b[2J../x"
	token := worker.connect(t, name).Token()
	line, err := worker.log.ReadString('\n')
	require.NoError(t, err)
	var entry struct{ Name, Level string }
	require.NoError(t, json.Unmarshal([]byte(line), &entry))
	require.Equal(t, name, entry.Name)
	require.NotContains(t, line, fmt.Sprintf("%x", token[:]))
}

func TestBenchReportsEveryModeFromItsOwnWorker(t *testing.T) {
	output, err := exec.Command(binary, "bench", "--json", "--mode=push,fetch,rr,sort", "--size=20m", "--batch=3k",
		"--partitions=7", "--connections=3", "--duration=1ms", "--compress").Output()
	require.NoError(t, err)
	var report map[string]any
	require.NoError(t, json.Unmarshal(output, &report))
	for _, key := range []string{"push_bytes_per_second", "fetch_bytes_per_second", "tcp_bytes_per_second"} {
		require.Positive(t, report[key], key)
	}
	require.EqualValues(t, 1, report["share_sorted_by_workers"])
	require.Contains(t, report, "push_latency_seconds")

	worker := serve(t, local(t)...)
	output, err = exec.Command(binary, "bench", "--workers", worker.serving.Listen[0],
		"--size=8m", "--duration=1ms").Output()
	require.NoError(t, err)
	require.Contains(t, string(output), "plain TCP")
	require.Equal(t, 4*8<<20, workertest.Metric(t, worker.serving.HTTP, "shuttle_pushed_bytes_total"))

	output, err = exec.Command(binary, "version").Output()
	require.NoError(t, err)
	require.True(t, strings.HasPrefix(string(output), "shuttle "+server.Version))
}

func writeMebibytes(t testing.TB, shuffle *client.Shuffle, count, partitions int) []client.Stream {
	batch := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(batch)
	writer := shuffle.NewWriter(t.Context(), client.Attempt{})
	for number := range count {
		require.NoError(t, writer.WriteBatch(uint32(number%partitions), batch, 1))
	}
	streams, err := writer.Close()
	require.NoError(t, err)
	return streams
}

func countBatches(t testing.TB, shuffle *client.Shuffle, streams []client.Stream) (count int, err error) {
	reader, err := shuffle.NewReader(t.Context(), streams)
	if err != nil {
		return 0, err
	}
	defer reader.Close()
	for _, err = reader.Next(); err == nil; _, err = reader.Next() {
		count++
	}
	if errors.Is(err, io.EOF) {
		return count, nil
	}
	return count, err
}

func TestWhatAKilledWorkerHadInMemoryIsReportedLost(t *testing.T) {
	arguments := []string{"--http=", "--memory=32m", "--spill=" + t.TempDir()}
	worker := serve(t, append(arguments, "--listen=127.0.0.1:0")...)
	shuffle := worker.newShuffle(t)
	streams := writeMebibytes(t, shuffle, 60, 60)
	worker.kill()
	serve(t, append(arguments, "--listen="+worker.serving.Listen[0])...)
	_, err := countBatches(t, shuffle, streams)
	require.ErrorIs(t, err, client.ErrLost)
}

func TestAPlannedStopLosesNothing(t *testing.T) {
	arguments := []string{"--http=127.0.0.1:0", "--memory=64m", "--spill=" + t.TempDir()}
	for name, stop := range map[string]func(*process) error{
		"SIGTERM": func(worker *process) error { return worker.Process.Signal(syscall.SIGTERM) },
		"drain":   func(worker *process) error { return exec.Command(binary, "drain", "--http", worker.serving.HTTP).Run() },
	} {
		worker := serve(t, append(arguments, "--listen=127.0.0.1:0")...)
		shuffle := worker.newShuffle(t)
		streams := writeMebibytes(t, shuffle, 100, 7)
		require.NoError(t, stop(worker), name)
		require.NoError(t, worker.Wait(), name)
		serve(t, append(arguments, "--listen="+worker.serving.Listen[0])...)
		count, err := countBatches(t, shuffle, streams)
		require.NoError(t, err)
		require.Equal(t, 100, count)
	}
}

func TestAWebPageCannotDrainAWorker(t *testing.T) {
	worker := serve(t, local(t)...)
	request, err := http.NewRequest(http.MethodPost, "http://"+worker.serving.HTTP+"/drain", nil)
	require.NoError(t, err)
	request.Header.Set("Origin", "http://"+worker.serving.HTTP)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusForbidden, response.StatusCode)
}

func TestResidentMemoryStaysNearTheBudgetUnderALargeShuffleAndStalledReaders(t *testing.T) {
	const mebibytes, stalledReaders = 5 << 10, 32
	worker := serve(t, local(t, "--memory=512MiB")...)
	shuffle := worker.newShuffle(t)
	streams := writeMebibytes(t, shuffle, mebibytes, 2)
	for range stalledReaders {
		reader, err := shuffle.NewReader(t.Context(), streams)
		require.NoError(t, err)
		defer reader.Close()
		_, err = reader.Next()
		require.NoError(t, err)
	}
	for _, stream := range streams {
		count, err := countBatches(t, shuffle, []client.Stream{stream})
		require.NoError(t, err)
		require.Equal(t, mebibytes/2, count, "a partition of 2.5 GiB")
	}
	process, err := procfs.NewProc(worker.Process.Pid)
	require.NoError(t, err)
	status, err := process.NewStatus()
	require.NoError(t, err)
	t.Logf("peak resident size: %d MiB", status.VmHWM>>20)
	require.Less(t, status.VmHWM, uint64(640<<20))
}

func TestAnIdleWorkerUsesNoCPU(t *testing.T) {
	worker := serve(t, local(t)...)
	writeMebibytes(t, worker.newShuffle(t), 10, 2)
	process, err := procfs.NewProc(worker.Process.Pid)
	require.NoError(t, err)
	before, err := process.Stat()
	require.NoError(t, err)
	// The wait is the measurement.
	time.Sleep(2 * time.Second)
	after, err := process.Stat()
	require.NoError(t, err)
	require.Less(t, after.CPUTime()-before.CPUTime(), 0.035)
}
