package main

import (
	"math/bits"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFlipChangesOneBitOfAWholeSpillFile(t *testing.T) {
	w := &worker{directory: t.TempDir()}
	a := &attempt{cluster: &cluster{workers: []*worker{w}}, random: rand.New(rand.NewPCG(1, 1))}
	require.NoError(t, os.WriteFile(filepath.Join(w.directory, "half.tmp"), make([]byte, 1000), 0o600))
	hit, err := a.flipInLocalFile()
	require.NoError(t, err)
	require.Empty(t, hit, "there was nothing to hit")

	path := filepath.Join(w.directory, "whole.spill")
	for _, size := range []int{1, edgeBytes, 10 * edgeBytes} {
		require.NoError(t, os.WriteFile(path, make([]byte, size), 0o600))
		hit, err = a.flipInLocalFile()
		require.NoError(t, err)
		require.Contains(t, hit, "whole.spill")

		content, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Len(t, content, size)
		flipped := 0
		for _, value := range content {
			flipped += bits.OnesCount8(value)
		}
		require.Equal(t, 1, flipped)
	}
}
