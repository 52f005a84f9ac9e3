package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/spill"
)

const (
	// DefaultTimeout is the default of [Config.Timeout].
	DefaultTimeout = 2 * time.Minute
	// MaxReplicas bounds [Config.Replicas].
	MaxReplicas = 3
)

// Config describes a client. Only Workers is required.
type Config struct {
	// Workers are HOST:PORT or unix:PATH addresses. A name stands for all the addresses that it has,
	// and is looked up again as the application runs.
	Workers []string
	// Secret is the cluster's, if it has one.
	Secret protocol.Secret
	// TLS, if not nil, is for all TCP connections. Unless it has a ServerName, each worker's certificate
	// must be for the name in Workers that led to it.
	TLS *tls.Config
	// Replicas is how many workers must acknowledge each batch. The default is 1.
	Replicas int
	// Name is the application's name in the workers' logs.
	Name string
	// Timeout is how long a write or a read goes on without progress. A worker that is silent, or
	// out of reach, for a quarter of it has failed.
	Timeout time.Duration
	// DisableCompression sends batches as they are, instead of trying LZ4.
	DisableCompression bool
	// TemporaryDirectory is where a [SortedReader] puts what does not fit its memory. The default is
	// the system's.
	TemporaryDirectory string
	// HDFS has the settings for reading spill files directly. Its URL field is not used.
	HDFS spill.HDFSConfig
	// LookupHost and Dial replace the way names are resolved and connections are made.
	LookupHost func(ctx context.Context, host string) ([]string, error)
	Dial       func(ctx context.Context, network, address string) (net.Conn, error)
	// OpenDirectory replaces the way to the directory on shared storage that workers name, and so HDFS.
	OpenDirectory func(url string) (spill.FileSystem, error)
}

// Client is one process's access to an application's shuffles.
type Client struct {
	config  Config
	token   protocol.Token
	members *members
	storage storage
	damage  damage
	// lease is nil for a client that joined.
	lease *lease
}

// Start begins a new application, and renews its lease until [Client.Close]. It fails if fewer workers
// answer than there are replicas.
func Start(ctx context.Context, config Config) (*Client, error) {
	c, err := Join(config, protocol.NewToken())
	if err != nil {
		return nil, err
	}
	if c.lease, err = startLease(ctx, c); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Join takes part in the application whose [Client.Token] is given. It connects when first used.
func Join(config Config, token protocol.Token) (*Client, error) {
	if config.Timeout < 0 {
		return nil, fmt.Errorf("the timeout of %s is negative", config.Timeout)
	}
	if config.Replicas < 0 || config.Replicas > MaxReplicas {
		return nil, fmt.Errorf("there are %d replicas, and must be from 1 to %d", config.Replicas, MaxReplicas)
	}
	config.Replicas = max(config.Replicas, 1)
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	config.Name = strings.ToValidUTF8(config.Name[:min(len(config.Name), protocol.MaxNameBytes)], "")
	if config.Dial == nil {
		config.Dial = dial
	}
	if config.LookupHost == nil {
		config.LookupHost = net.DefaultResolver.LookupHost
	}
	if config.OpenDirectory == nil {
		config.HDFS.Timeout = cmp.Or(config.HDFS.Timeout, config.Timeout/4)
		config.OpenDirectory = onHDFS(config.HDFS)
	}
	c := &Client{config: config, token: token, storage: storage{key: token.FileKey(), open: config.OpenDirectory}}
	var err error
	c.members, err = newMembers(c)
	return c, err
}

// Token is the secret with which other processes join.
func (c *Client) Token() protocol.Token {
	return c.token
}

// Close frees the connections. For the client that started the application it also frees all the
// data; a worker that does not hear of this frees it when the lease runs out.
func (c *Client) Close() error {
	if c.lease != nil {
		c.lease.end()
	}
	for _, worker := range c.members.everMet() {
		worker.close()
	}
	return c.storage.close()
}

// patience is how long a worker may be silent or out of reach.
func (c *Client) patience() time.Duration {
	return c.config.Timeout / 4
}
