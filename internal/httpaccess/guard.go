package httpaccess

import (
	"crypto/hmac"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	// TicketLife is how long a ticket is good for.
	TicketLife    = 30 * time.Minute
	challengeLife = 30 * time.Second
	// maxProofs are taken within the life of a challenge. Only holders of the secret count towards it.
	maxProofs = 10000
)

// Refusal is the answer to a request that may not go on.
type Refusal struct {
	Status int
	Reason string
}

// Guard checks the requests to one worker. It is safe for concurrent use.
type Guard struct {
	secret              protocol.Secret
	now                 func() time.Time
	challenges, tickets stamper

	mutex sync.Mutex
	// answered has the challenges that were used, and when.
	answered map[string]time.Time
}

// NewGuard makes the guard of a worker, whose secret need not be set.
func NewGuard(secret protocol.Secret, now func() time.Time) *Guard {
	return &Guard{
		secret:     secret,
		now:        now,
		challenges: newStamper(challengeLife),
		tickets:    newStamper(TicketLife),
		answered:   make(map[string]time.Time),
	}
}

// CheckRead admits the worker's own machine, a ticket, or a proof. It adds to the reply's header.
func (g *Guard) CheckRead(reply http.Header, request *http.Request) *Refusal {
	switch {
	case isLocal(request) || g.tickets.valid(request.URL.Query().Get(TicketParameter), g.now()):
		return nil
	case g.secret.IsSet():
		return g.checkProof(reply, request)
	default:
		return &Refusal{http.StatusForbidden, "a worker with no secret answers only its own machine, " +
			"at 127.0.0.1 or localhost, and not the pages of other sites"}
	}
}

// CheckAction admits a proof, or if there is no secret, a program on the worker's own machine. It adds
// to the reply's header.
func (g *Guard) CheckAction(reply http.Header, request *http.Request) *Refusal {
	switch {
	case g.secret.IsSet():
		return g.checkProof(reply, request)
	// Browsers send Origin with every POST.
	case fromLoopback(request) && request.Header.Get("Origin") == "":
		return nil
	default:
		return &Refusal{http.StatusForbidden, "a worker with no secret obeys only programs on its own machine"}
	}
}

func (g *Guard) checkProof(reply http.Header, request *http.Request) *Refusal {
	now := g.now()
	answer, given := strings.CutPrefix(request.Header.Get(proofHeader), scheme)
	challenge, signature, _ := strings.Cut(answer, " ")
	var reason string
	switch {
	case !given:
		reason = "this needs the cluster secret, or a fresh link from \"shuttle status\""
	case !g.challenges.valid(challenge, now):
		reason = "the challenge has expired, or is not this worker's"
	case !hmac.Equal([]byte(signature), []byte(proof(g.secret, challenge, request))):
		reason = "the secret is not the worker's"
	default:
		reason = g.useUp(challenge, now)
	}
	if reason != "" {
		reply.Set(challengeHeader, scheme+g.challenges.issue(now))
		return &Refusal{http.StatusUnauthorized, reason}
	}
	reply.Set(ticketHeader, g.tickets.issue(now))
	return nil
}

// useUp returns the reason why a challenge cannot be used, if there is one.
func (g *Guard) useUp(challenge string, now time.Time) string {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if _, used := g.answered[challenge]; used {
		return "the proof has been used before"
	}
	if len(g.answered) >= maxProofs {
		// The margin is for a request that checked its challenge just before it expired.
		maps.DeleteFunc(g.answered, func(_ string, used time.Time) bool { return now.Sub(used) > 2*challengeLife })
	}
	if len(g.answered) >= maxProofs {
		return "the worker has taken too many proofs: try again in a minute"
	}
	g.answered[strings.Clone(challenge)] = now
	return ""
}

// isLocal tells the user of this machine from a web page that their browser has open. Such a page
// gives itself away by its Host, if it has pointed its own name at 127.0.0.1, or else by its origin.
func isLocal(request *http.Request) bool {
	host := (&url.URL{Host: request.Host}).Hostname()
	address, _ := netip.ParseAddr(host)
	if !fromLoopback(request) || (!address.IsLoopback() && !strings.EqualFold(host, "localhost")) {
		return false
	}
	if origin := request.Header.Get("Origin"); origin != "" && origin != "http://"+request.Host {
		return false
	}
	switch request.Header.Get("Sec-Fetch-Site") {
	case "", "none", "same-origin":
		return true
	default:
		// Another site may link to the page.
		return request.URL.Path == "/" && request.Header.Get("Sec-Fetch-Dest") == "document"
	}
}

// fromLoopback is false for a proxy on this machine that says it is one.
func fromLoopback(request *http.Request) bool {
	peer, err := netip.ParseAddrPort(request.RemoteAddr)
	proxied := request.Header.Get("Forwarded") != "" || request.Header.Get("X-Forwarded-For") != ""
	return err == nil && peer.Addr().IsLoopback() && !proxied
}
