package transport

import (
	"sync"

	"github.com/panjf2000/gnet/v2/pkg/logging"
)

// gnetGlobal stands for gnet's package-level logger.
var gnetGlobal sync.Mutex

// BorrowGnetLogger goes before [Start], and restore after it. gnet makes each new engine's logger that of
// the whole process, which would send an embedding program's own gnet messages to our log. Engines keep
// their logger too, and use that once they run.
func BorrowGnetLogger() (restore func()) {
	gnetGlobal.Lock()
	logger, flusher := logging.GetDefaultLogger(), logging.GetDefaultFlusher()
	return func() {
		logging.SetDefaultLoggerAndFlusher(logger, flusher)
		gnetGlobal.Unlock()
	}
}
