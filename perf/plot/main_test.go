package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

const report = `{"speed_ups": [
	{"job": "tpch", "scale": 0.1, "query": "q3", "contender": "shuttle",
		"ratio": {"median": 2.57, "minimum": 2, "maximum": 3}},
	{"job": "tpch", "scale": 0.1, "query": "", "contender": "a<b",
		"ratio": {"median": 0.83, "minimum": 0.8, "maximum": 0.9}}
]}`

func TestJobsAndQueriesGetPlotsOfTheirOwn(t *testing.T) {
	directory := t.TempDir()
	file := filepath.Join(directory, "bench.json")
	require.NoError(t, os.WriteFile(file, []byte(report), 0o600))
	require.NoError(t, run(options{Reports: []string{file}, Into: directory}))

	queries, err := os.ReadFile(filepath.Join(directory, "tpch-0.1.svg"))
	require.NoError(t, err)
	require.Contains(t, string(queries), ">2.57<")
	require.NotContains(t, string(queries), ">0.83<")

	jobs, err := os.ReadFile(filepath.Join(directory, "jobs-0.1.svg"))
	require.NoError(t, err)
	require.Contains(t, string(jobs), ">0.83<")
	require.Contains(t, string(jobs), ">a&lt;b<")

	require.NoError(t, os.WriteFile(file, []byte("| a table |"), 0o600))
	require.ErrorContains(t, run(options{Reports: []string{file}, Into: directory}), "cannot read "+file)
}
