package server

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheDefaultBudgetFitsTheLimit(t *testing.T) {
	for limit, wanted := range map[int]int{
		math.MaxInt: 4 << 30, 6 << 30: 4 << 30, 4 << 30: 5 << 29, 2 << 30: 1 << 30, 1 << 30: 640 << 20,
		256 << 20: 64 << 20, 100 << 20: 32 << 20,
	} {
		require.Equal(t, wanted, defaultBudget(limit), limit)
	}
}
