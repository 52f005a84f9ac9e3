package transport

import (
	"testing"

	"github.com/panjf2000/gnet/v2/pkg/logging"
	"github.com/stretchr/testify/require"
)

func TestTheProcessKeepsItsGnetLogger(t *testing.T) {
	own := &gnetLogger{}
	logging.SetDefaultLoggerAndFlusher(own, nil)
	started, err := Start(Config{})
	require.NoError(t, err)
	require.NoError(t, started.Close())
	require.Same(t, own, logging.GetDefaultLogger())
}
