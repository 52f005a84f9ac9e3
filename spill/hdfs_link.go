package spill

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/colinmarc/hdfs/v2"
	krb5client "github.com/jcmturner/gokrb5/v8/client"
)

// link is one client of the library: a namenode connection, and the datanode connections of the
// files opened through it. A link that fails is replaced, since the library shuns a namenode for 5
// seconds after any failure. The old link lasts until its last file is closed.
type link struct {
	client      *hdfs.Client
	replication int
	born        time.Time
	// cut closes all the link's sockets, which ends every call that waits on them.
	cut     context.CancelFunc
	users   atomic.Int64
	sockets atomic.Int64
	// failed says that new calls should take another link.
	failed atomic.Bool
}

// dialLink returns a link with one user.
func dialLink(lifetime context.Context, options hdfs.ClientOptions, stall time.Duration, deadline time.Time) (
	*link, error,
) {
	lifetime, cut := context.WithCancel(lifetime)
	l := &link{born: time.Now(), cut: cut}
	options.NamenodeDialFunc = dialer(lifetime, stall, &l.sockets)
	options.DatanodeDialFunc = options.NamenodeDialFunc
	l.users.Store(1)

	// The Kerberos library dials by itself, so only another goroutine can keep the deadline.
	connected := make(chan error, 1)
	go func() {
		connected <- l.connect(options)
		<-lifetime.Done()
		l.disconnect(options.KerberosClient)
	}()
	var err error
	select {
	case err = <-connected:
	case <-time.After(time.Until(deadline)):
		err = fmt.Errorf("connecting: %w", os.ErrDeadlineExceeded)
	}
	if err != nil {
		cut()
		return nil, err
	}
	return l, nil
}

func (l *link) connect(options hdfs.ClientOptions) (err error) {
	if options.KerberosClient != nil {
		if err := options.KerberosClient.AffirmLogin(); err != nil {
			return credentialsError{fmt.Errorf("logging in to Kerberos: %w", err)}
		}
	}
	if l.client, err = hdfs.NewClient(options); err != nil {
		return err
	}
	// This proves that the namenode answers, and fills a cache that the library does not lock.
	defaults, err := l.client.ServerDefaults()
	l.replication = defaults.Replication
	return err
}

func (l *link) disconnect(kerberos *krb5client.Client) {
	if l.client != nil {
		// The socket is closed already; this stops the goroutine that renews leases.
		_ = l.client.Close()
	}
	if kerberos != nil {
		kerberos.Destroy()
	}
}

// run makes calls to the library, and cuts the link if they outlast the deadline. They stay on the
// caller's goroutine, so nothing touches the caller's buffers after run returns.
func (l *link) run(deadline time.Time, calls func() error) error {
	var expired atomic.Bool
	// The grace lets a datanode's own deadline come first, which spares the link's other users.
	watchdog := time.AfterFunc(time.Until(deadline)+watchdogGrace, func() {
		expired.Store(true)
		l.failed.Store(true)
		l.cut()
	})
	defer watchdog.Stop()
	err := l.survive(calls)
	if err != nil && expired.Load() {
		return fmt.Errorf("%w: %w", os.ErrDeadlineExceeded, err)
	}
	return err
}

// survive turns a panic into an error: the library trusts the lengths in a datanode's packets, which no
// checksum covers.
func (l *link) survive(calls func() error) (err error) {
	defer func() {
		if problem := recover(); problem != nil {
			l.failed.Store(true)
			err = fmt.Errorf("the HDFS client failed on an answer: %v", problem)
		}
	}()
	return calls()
}

// isUsable also retires a link that has far more sockets than users. The library never closes the one to
// a datanode that has refused a read or sent a bad checksum, and only the link's end can.
func (l *link) isUsable() bool {
	return !l.failed.Load() && time.Since(l.born) < linkLifetime && l.sockets.Load() <= l.users.Load()+maxStraySockets
}

func (l *link) retain() *link {
	l.users.Add(1)
	return l
}

func (l *link) release() {
	if l.users.Add(-1) == 0 {
		l.cut()
	}
}
