package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func FuzzDuration(f *testing.F) {
	f.Add(" 5 Min ")
	f.Add("1h30s")
	f.Fuzz(func(t *testing.T, text string) {
		var parsed, again duration
		if err := parsed.UnmarshalText([]byte(text)); err != nil {
			require.ErrorContains(t, err, "is not a time")
			return
		}
		require.NoError(t, again.UnmarshalText([]byte(time.Duration(parsed).String())))
		require.Equal(t, parsed, again)
	})
}
