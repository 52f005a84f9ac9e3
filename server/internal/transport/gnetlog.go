package transport

import "github.com/rs/zerolog"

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
