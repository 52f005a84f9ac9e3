package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/term"

	"github.com/shuttle-rss/shuttle/server"
	"github.com/shuttle-rss/shuttle/spill"
)

const maxCloseWait = 10 * time.Second

type serveCommand struct {
	Listen   []string `default:"${listen}" help:"Address for clients: HOST:PORT, or unix:PATH. Repeats."`
	HTTP     string   `default:"${http}" help:"Address for the status page, probes and metrics. Empty for none."`
	Memory   size     `default:"${memory}" help:"Hard budget for shuffle data, indexes and the cache."`
	Spill    []string `placeholder:"DIR|URL" help:"Directory or hdfs:// URL for spill files. Repeats. Default: $TMPDIR."`
	SortRun  size     `default:"${sortRun}" help:"Most bytes sorted into one run. 0 turns sorting off."`
	Quota    size     `placeholder:"SIZE" help:"Most that one application may store here. Default: no limit."`
	Lease    duration `default:"${lease}" help:"How long the data of a silent application is kept."`
	LogLevel logLevel `default:"info" help:"debug, info, warn or error."`

	SecretFile secretFile `group:"Access" placeholder:"FILE" help:"The cluster's secret. Needed beyond loopback."`
	TLSCert    string     `group:"Access" placeholder:"FILE" help:"PEM certificate chain. Clients must then use TLS."`
	TLSKey     string     `group:"Access" placeholder:"FILE" help:"PEM private key of the certificate."`

	HDFSReplication int    `group:"HDFS" placeholder:"N" help:"Copies of each spill file. Default: the cluster's."`
	Keytab          string `group:"HDFS" placeholder:"FILE" help:"Kerberos keytab."`
	Principal       string `group:"HDFS" placeholder:"NAME" help:"Kerberos principal in the keytab."`
}

func (c *serveCommand) Run(interrupted context.Context) error {
	logger := zerolog.New(logOutput()).Level(zerolog.Level(c.LogLevel)).With().Timestamp().Logger()
	tlsConfig, err := workerTLS(c.TLSCert, c.TLSKey)
	if err != nil {
		return err
	}
	shortenWaits()
	worker, err := server.Start(server.Config{
		Listen:       c.Listen,
		Secret:       c.SecretFile.Secret,
		TLS:          tlsConfig,
		HTTP:         c.HTTP,
		QuotaBytes:   int64(c.Quota),
		MemoryBytes:  c.Memory.configValue(),
		SortRunBytes: c.SortRun.configValue(),
		Spill:        c.Spill,
		Lease:        time.Duration(c.Lease),
		HDFS: spill.HDFSConfig{
			Replication: c.HDFSReplication,
			Keytab:      strings.TrimSpace(c.Keytab),
			Principal:   strings.TrimSpace(c.Principal),
		},
		Logger: logger,
	})
	if err != nil {
		return err
	}
	select {
	case <-worker.Drained():
	case <-interrupted.Done():
		// After a failed drain, closing could wait for a hung disk.
		if err := worker.Drain(context.WithoutCancel(interrupted)); err != nil {
			return err
		}
	}
	logger.Info().Msg("stopping")
	closed := make(chan error, 1)
	go func() { closed <- worker.Close() }()
	select {
	case err := <-closed:
		return err
	case <-time.After(maxCloseWait):
		logger.Warn().Msg("all data is spilled, but a disk does not answer: not waiting for it")
		return nil
	}
}

// logOutput gives people text, and programs JSON lines.
func logOutput() io.Writer {
	if term.IsTerminal(int(os.Stderr.Fd())) {
		return zerolog.ConsoleWriter{Out: os.Stderr, TimeFormat: time.TimeOnly}
	}
	return os.Stderr
}

type logLevel zerolog.Level

func (l *logLevel) UnmarshalText(text []byte) error {
	name := strings.TrimSpace(string(text))
	level, err := zerolog.ParseLevel(name)
	if err != nil || level < zerolog.DebugLevel || level > zerolog.ErrorLevel {
		return fmt.Errorf("%q is not a log level: write debug, info, warn or error", name)
	}
	*l = logLevel(level)
	return nil
}
