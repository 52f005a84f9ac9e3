package transport

import (
	"sync"

	"github.com/panjf2000/gnet/v2/pkg/logging"
	"github.com/rs/zerolog"
)

// gnetGlobal stands for gnet's package-level logger.
var gnetGlobal sync.Mutex

// borrowGnetLogger goes around the start of an engine. gnet makes each new engine's logger that of the
// whole process, which would send an embedding program's own gnet messages to our log. Engines keep their
// logger too, and use that once they run.
func borrowGnetLogger() (restore func()) {
	gnetGlobal.Lock()
	logger, flusher := logging.GetDefaultLogger(), logging.GetDefaultFlusher()
	return func() {
		logging.SetDefaultLoggerAndFlusher(logger, flusher)
		gnetGlobal.Unlock()
	}
}

// gnetLogger sends gnet's messages to zerolog. Its news of starting and stopping is debug output to
// our users.
type gnetLogger struct {
	zerolog.Logger
}

func (l gnetLogger) Debugf(format string, arguments ...any) { l.Debug().Msgf(format, arguments...) }
func (l gnetLogger) Infof(format string, arguments ...any)  { l.Debug().Msgf(format, arguments...) }
func (l gnetLogger) Warnf(format string, arguments ...any)  { l.Warn().Msgf(format, arguments...) }
func (l gnetLogger) Errorf(format string, arguments ...any) { l.Error().Msgf(format, arguments...) }
func (l gnetLogger) Fatalf(format string, arguments ...any) { l.Panic().Msgf(format, arguments...) }
