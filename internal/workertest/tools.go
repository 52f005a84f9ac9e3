package workertest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Output runs a command, which must succeed, and returns its standard output.
func Output(t testing.TB, command *exec.Cmd) string {
	t.Helper()
	var complaints bytes.Buffer
	command.Stderr = &complaints
	output, err := command.Output()
	require.NoError(t, err, "%s\n%s%s", command, output, complaints.Bytes()[max(complaints.Len()-8000, 0):])
	return string(output)
}

// Tool finds a program on the path, or skips the test.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("NOT RUN: %s is not installed", name)
	}
	return path
}

// PythonTool finds a program in the Python environment that make prepares.
func PythonTool(t testing.TB, name string) string {
	t.Helper()
	environment := os.Getenv("SHUTTLE_TEST_VENV")
	require.NotEmpty(t, environment, "run this test through make")
	return filepath.Join(environment, "bin", name)
}
