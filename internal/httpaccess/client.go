package httpaccess

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	dialTimeout = 5 * time.Second
	// maxReplyBytes is several times the largest status.
	maxReplyBytes  = 8 << 20
	maxReasonBytes = 1024
)

// ErrNoSecret says that a worker asked for the secret, and the client has none.
var ErrNoSecret = errors.New("the worker asks for the cluster secret")

// Client calls workers. Its secret need not be set.
type Client struct {
	Secret protocol.Secret
}

// Reply is a worker's answer to a call that succeeded.
type Reply struct {
	Body []byte
	// Ticket is empty if the worker did not ask for a proof.
	Ticket string
}

// Call sends a request to HOST:PORT, and proves the secret if it is asked to. An error may have the
// peer's own text in it.
func (c Client) Call(ctx context.Context, method, address, path string) (Reply, error) {
	target := url.URL{Scheme: "http", Host: address, Path: path}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), nil)
	if err != nil {
		return Reply{}, err
	}
	reply, challenge, err := send(request)
	if challenge == "" {
		return reply, err
	}
	if !c.Secret.IsSet() {
		return Reply{}, ErrNoSecret
	}
	request = request.Clone(ctx)
	request.Header.Set(proofHeader, scheme+challenge+" "+proof(c.Secret, challenge, request))
	reply, _, err = send(request)
	return reply, err
}

// send uses no proxy, and follows no redirect.
func send(request *http.Request) (_ Reply, challenge string, err error) {
	direct := http.Transport{DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, DisableKeepAlives: true}
	response, err := direct.RoundTrip(request)
	if err != nil {
		return Reply{}, "", err
	}
	defer func() { err = errors.Join(err, response.Body.Close()) }()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReplyBytes))
	if err != nil {
		return Reply{}, "", fmt.Errorf("reading the answer: %w", err)
	}
	if response.StatusCode == http.StatusOK {
		return Reply{Body: body, Ticket: response.Header.Get(ticketHeader)}, "", nil
	}
	// Signing only what looks like a challenge keeps a false worker from choosing another path to sign.
	offered, asked := strings.CutPrefix(response.Header.Get(challengeHeader), scheme)
	if _, malformed := encoding.DecodeString(offered); asked && malformed == nil {
		challenge = offered
	}
	reason := strings.TrimSpace(string(body[:min(len(body), maxReasonBytes)]))
	return Reply{}, challenge, fmt.Errorf("%s (HTTP %d)", reason, response.StatusCode)
}
