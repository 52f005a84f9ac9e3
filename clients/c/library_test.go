//go:build external

package main_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/server"
)

func startWorker(t *testing.T, config server.Config) *server.Server {
	config.Listen = []string{"127.0.0.1:0"}
	config.Spill = []string{t.TempDir()}
	worker, err := server.Start(config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, worker.Close()) })
	return worker
}

// compile links against what "make libshuttle" built.
func compile(t *testing.T, output string, arguments ...string) string {
	library, err := filepath.Abs("../../dist/libshuttle")
	require.NoError(t, err)
	workertest.Output(t, exec.Command("cc", append(arguments, "-std=c11", "-Wall", "-Wextra", "-pedantic", "-Werror",
		"-pthread", "-o", output, "-I", library, "-L", library, "-lshuttle", "-Wl,-rpath,"+library)...))
	return output
}

func TestTheExampleInC(t *testing.T) {
	worker := startWorker(t, server.Config{})
	program := compile(t, filepath.Join(t.TempDir(), "example"), "testdata/example.c")
	output := workertest.Output(t, exec.CommandContext(t.Context(), program, worker.Addresses()[0]))
	require.Equal(t, "apple second\nfig second\npear first\nquince first\n", output)
	require.Positive(t, worker.Status().FetchedBytes)
	require.Zero(t, worker.Status().ApplicationCount)
}

func TestACProgramPushesReadsAndGetsErrorsAsCodes(t *testing.T) {
	directory := t.TempDir()
	secret, text := workertest.NewSecret(t)
	right, wrong := filepath.Join(directory, "right"), filepath.Join(directory, "wrong")
	require.NoError(t, os.WriteFile(right, []byte(text), 0o600))
	require.NoError(t, os.WriteFile(wrong, []byte("not"+text), 0o600))
	certificate := workertest.NewCertificate(t, "127.0.0.1", 24*time.Hour)
	worker := startWorker(t, server.Config{Secret: secret, TLS: certificate.Worker})
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { require.NoError(t, silent.Close()) }()

	command := exec.CommandContext(t.Context(), compile(t, filepath.Join(directory, "checks"), "testdata/checks.c"),
		worker.Addresses()[0], right, wrong, certificate.File, silent.Addr().String())
	input, err := command.StdinPipe()
	require.NoError(t, err)
	go func() {
		if caller, err := silent.Accept(); err == nil {
			_, _ = input.Write([]byte("\n"))
			<-t.Context().Done()
			_ = caller.Close()
		}
	}()
	require.Equal(t, "all checks passed\n", workertest.Output(t, command))
	require.Greater(t, worker.Status().FetchedBytes, uint64(900_000))
}

func TestAJavaProgramPushesAndReadsThroughJNI(t *testing.T) {
	worker, directory := startWorker(t, server.Config{}), t.TempDir()
	settings, err := exec.Command("java", "-XshowSettings:properties", "-version").CombinedOutput()
	require.NoError(t, err)
	headers := filepath.Join(string(regexp.MustCompile(`java\.home = (.*)`).FindSubmatch(settings)[1]), "include")
	workertest.Output(t, exec.Command("javac", "-Xlint:all", "-Werror", "-d", directory, "-h", directory,
		"testdata/NativeShuffle.java"))
	compile(t, filepath.Join(directory, "libnativeshuffle.so"), "testdata/native_shuffle.c", "-shared", "-fPIC",
		"-Wno-unused-parameter", "-I", directory, "-I", headers, "-I", filepath.Join(headers, "linux"))
	output := workertest.Output(t, exec.CommandContext(t.Context(), "java", "-cp", directory,
		"-Djava.library.path="+directory, "NativeShuffle", worker.Addresses()[0]))
	require.Equal(t, "80000 records in order\n", output)
	require.Positive(t, worker.Status().FetchedBytes)
}
