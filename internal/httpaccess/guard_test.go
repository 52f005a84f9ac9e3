package httpaccess

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	secretText = "THESECRETOFTHECLUSTERTHATISUNDERTEST"
	localPeer  = "127.0.0.1:40000"
	remotePeer = "192.0.2.1:40000"
)

func parseSecret(t testing.TB, text string) protocol.Secret {
	secret, err := protocol.ParseSecret([]byte(text))
	require.NoError(t, err)
	return secret
}

type clock struct{ time.Time }

func (c *clock) now() time.Time { return c.Time }

func newRequest(method, url, peer string, headers ...string) *http.Request {
	request := httptest.NewRequest(method, url, nil)
	request.RemoteAddr = peer
	for index := 0; index < len(headers); index += 2 {
		request.Header.Set(headers[index], headers[index+1])
	}
	return request
}

// proven is a request from another machine, with the answer to a fresh challenge.
func proven(guard *Guard, secret protocol.Secret, method, path string) *http.Request {
	request, reply := newRequest(method, path, remotePeer), http.Header{}
	guard.CheckRead(reply, request)
	challenge := strings.TrimPrefix(reply.Get(challengeHeader), scheme)
	request.Header.Set(proofHeader, scheme+challenge+" "+proof(secret, challenge, request))
	return request
}

func requireRefused(t *testing.T, refusal *Refusal, reason string) {
	t.Helper()
	require.NotNil(t, refusal)
	require.Contains(t, refusal.Reason, reason)
}

func TestOnlyTheUserOfTheWorkersMachineReadsFreely(t *testing.T) {
	const page, api = "http://127.0.0.1:7461/", "http://127.0.0.1:7461/api/status"
	link := []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"}
	for name, test := range map[string]struct {
		url, peer string
		headers   []string
		admitted  bool
	}{
		"a program":             {url: api, admitted: true},
		"localhost":             {url: "http://LocalHost:7461/api/status", admitted: true},
		"IPv6":                  {url: "http://[::1]:7461/api/status", peer: "[::1]:40000", admitted: true},
		"the page itself":       {url: api, headers: []string{"Sec-Fetch-Site", "same-origin"}, admitted: true},
		"a link to the page":    {url: page, headers: link, admitted: true},
		"a link to a profile":   {url: page + "debug/pprof/profile", headers: link},
		"another machine":       {url: api, peer: remotePeer},
		"a rebound name":        {url: "http://rebound.example:7461/api/status"},
		"a look-alike name":     {url: "http://127.0.0.1.rebound.example/api/status"},
		"another site's script": {url: api, headers: []string{"Origin", "http://site.example"}},
		"another site's image":  {url: api, headers: []string{"Sec-Fetch-Site", "cross-site"}},
		"another local port":    {url: api, headers: []string{"Sec-Fetch-Site", "same-site"}},
		"a local proxy":         {url: api, headers: []string{"X-Forwarded-For", "192.0.2.1"}},
	} {
		for _, secret := range []protocol.Secret{{}, parseSecret(t, secretText)} {
			request := newRequest(http.MethodGet, test.url, cmp.Or(test.peer, localPeer), test.headers...)
			require.Equal(t, test.admitted, NewGuard(secret, time.Now).CheckRead(http.Header{}, request) == nil, name)
		}
	}
}

func TestWithNoSecretOnlyALocalProgramActs(t *testing.T) {
	guard := NewGuard(protocol.Secret{}, time.Now)
	act := func(peer string, headers ...string) *Refusal {
		return guard.CheckAction(http.Header{}, newRequest(http.MethodPost, "http://127.0.0.1/drain", peer, headers...))
	}
	require.Nil(t, act(localPeer))
	require.NotNil(t, act(remotePeer))
	require.NotNil(t, act(localPeer, "Origin", "http://127.0.0.1"))
}

func TestAProofIsGoodOnceForOneRequestToOneWorker(t *testing.T) {
	secret, clock := parseSecret(t, secretText), &clock{time.Now()}
	guard := NewGuard(secret, clock.now)
	act := func(request *http.Request) *Refusal { return guard.CheckAction(http.Header{}, request) }
	requireRefused(t, act(newRequest(http.MethodPost, "http://127.0.0.1/drain", localPeer)), "needs the cluster secret")
	wrong := parseSecret(t, "ANOTHER"+secretText)
	requireRefused(t, act(proven(guard, wrong, http.MethodPost, "/drain")), "not the worker's")

	request := proven(guard, secret, http.MethodPost, "/drain")
	requireRefused(t, NewGuard(secret, clock.now).CheckAction(http.Header{}, request), "not this worker's")
	require.Nil(t, act(request))
	requireRefused(t, act(request), "used before")

	repurposed := newRequest(http.MethodPost, "/drain", remotePeer)
	repurposed.Header = proven(guard, secret, http.MethodGet, "/api/status").Header
	requireRefused(t, act(repurposed), "not the worker's")

	late := proven(guard, secret, http.MethodPost, "/drain")
	clock.Time = clock.Add(challengeLife)
	requireRefused(t, act(late), "expired")
}

func TestUsedChallengesAreBoundedAndNotForgottenEarly(t *testing.T) {
	secret, clock := parseSecret(t, secretText), &clock{time.Now()}
	guard := NewGuard(secret, clock.now)
	read := func() *Refusal { return guard.CheckRead(http.Header{}, proven(guard, secret, http.MethodGet, "/")) }
	for range maxProofs {
		require.Nil(t, read())
	}
	requireRefused(t, read(), "too many")
	clock.Time = clock.Add(3 * challengeLife)
	require.Nil(t, read())
	require.Len(t, guard.answered, 1)
}

func TestATicketOnlyReadsAndOnlyForAWhile(t *testing.T) {
	secret, clock := parseSecret(t, secretText), &clock{time.Now()}
	guard, reply := NewGuard(secret, clock.now), http.Header{}
	require.Nil(t, guard.CheckRead(reply, proven(guard, secret, http.MethodGet, "/")))
	request := newRequest(http.MethodGet, "/?ticket="+reply.Get(ticketHeader), remotePeer)

	reply = http.Header{}
	require.Nil(t, guard.CheckRead(reply, request))
	require.Empty(t, reply.Get(ticketHeader), "a ticket gets no new one")
	require.NotNil(t, guard.CheckAction(reply, request))
	require.NotNil(t, NewGuard(secret, clock.now).CheckRead(http.Header{}, request))
	challenge := strings.TrimPrefix(reply.Get(challengeHeader), scheme)
	require.NotNil(t, guard.CheckRead(reply, newRequest(http.MethodGet, "/?ticket="+challenge, remotePeer)))
	clock.Time = clock.Add(TicketLife)
	require.NotNil(t, guard.CheckRead(reply, request))
}

func TestTheClientProvesTheSecretAndNeverSendsIt(t *testing.T) {
	secret := parseSecret(t, secretText)
	guard, heard := NewGuard(secret, time.Now), make(chan []byte, 10)
	worker := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		dump, _ := httputil.DumpRequest(request, true)
		heard <- dump
		if refusal := guard.CheckAction(response.Header(), request); refusal != nil {
			http.Error(response, refusal.Reason, refusal.Status)
		}
	}))
	defer worker.Close()
	drain := func(secret protocol.Secret) (Reply, error) {
		return Client{Secret: secret}.Call(t.Context(), http.MethodPost, worker.Listener.Addr().String(), "/drain")
	}
	reply, err := drain(secret)
	require.NoError(t, err)
	require.NotEmpty(t, reply.Ticket)
	require.Len(t, heard, 2)
	require.NotContains(t, string(<-heard)+string(<-heard), secretText)
	_, err = drain(protocol.Secret{})
	require.ErrorIs(t, err, ErrNoSecret)
	_, err = drain(parseSecret(t, "ANOTHER"+secretText))
	require.ErrorContains(t, err, "the secret is not the worker's")
}

func FuzzGuard(f *testing.F) {
	guard := NewGuard(parseSecret(f, secretText), time.Now)
	challenge := guard.challenges.issue(time.Now())
	f.Add("localhost", "ticket="+challenge, scheme+challenge+" "+challenge)
	f.Fuzz(func(t *testing.T, host, query, authorization string) {
		request := newRequest(http.MethodGet, "/", remotePeer, proofHeader, authorization)
		request.Host = host
		request.URL.RawQuery = query
		require.NotNil(t, guard.CheckRead(http.Header{}, request))
	})
}
