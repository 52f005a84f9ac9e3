package transport

import (
	"crypto/tls"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/protocol"
)

var challengeRequest = frame(protocol.KindChallenge, nil, nil)

func (p peer) challenge() protocol.Challenge {
	p.send(challengeRequest)
	_, meta, _ := p.receive()
	challenge, err := protocol.ParseChallenge(meta)
	require.NoError(p.t, err)
	return challenge
}

func helloWith(token protocol.Token, proof protocol.Proof) []byte {
	return frame(protocol.KindHello, protocol.Hello{Token: token, Proof: &proof}.Append(nil), nil)
}

func TestOnlyAFreshProofOfTheSecretForThisApplicationOpensAConnection(t *testing.T) {
	secret, _ := workertest.NewSecret(t)
	wrong, _ := workertest.NewSecret(t)
	w := startWorker(t, 100, func(config *Config) { config.Secret = secret })
	p := w.dial(t)
	overheard := helloWith(token, secret.Prove(token.Application(), p.challenge()))
	p.send(overheard, listAll)
	p.succeeds()
	p.succeeds()

	for name, attempt := range map[string]func(p peer) (hello []byte, reason string){
		"no secret": func(peer) ([]byte, string) { return hello, "the client has none" },
		"a wrong secret": func(p peer) ([]byte, string) {
			return helloWith(token, wrong.Prove(token.Application(), p.challenge())), "not this worker's"
		},
		"a replayed handshake": func(p peer) ([]byte, string) {
			p.challenge()
			return overheard, "not this worker's"
		},
		"a replay with no challenge": func(peer) ([]byte, string) { return overheard, "the client has none" },
		"another application's pass": func(p peer) ([]byte, string) {
			return helloWith(protocol.Token{2}, secret.Prove(token.Application(), p.challenge())), "not this worker's"
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := w.dial(t)
			greeting, reason := attempt(p)
			p.send(greeting, pushOf(1, noise(10)))
			p.isEnded(protocol.StatusDenied, reason)
		})
	}
	require.Zero(t, w.store.Stats().PushedBytes)
}

func TestAnApplicationsIDGivesNoAccessToItsData(t *testing.T) {
	w := startWorker(t, 10)
	owner := w.greeted(t)
	owner.send(pushOf(1, noise(100)), openOutput(1, 1))
	owner.succeeds()
	owner.succeeds()
	fetch := owner.fetchOfFirstRun(100)

	id := token.Application()
	var posing protocol.Token
	copy(posing[:], id[:])
	other := w.greetedAs(t, posing)
	other.send(listAll)
	require.Empty(t, other.succeeds())
	other.send(fetch, pushOf(2, noise(5)), appendOf(1, 0, noise(5)), tail(follow(1, 100)))
	other.isRefused(protocol.StatusMissing)
	other.isRefused(protocol.StatusCorrupt)
	other.isRefused(protocol.StatusMissing)
	other.isRefused(protocol.StatusMissing)
	dropAll := protocol.Lease{Dropped: []protocol.ShuffleRange{protocol.AllShuffles}}
	other.send(frame(protocol.KindLease, dropAll.Append(nil), nil))
	other.succeeds()

	owner.send(fetch)
	require.Equal(t, noise(100), owner.succeeds())
	require.Equal(t, 1, w.store.Stats().LiveOutputs)
}

func TestStrangersAreCappedInNumberAndTimeAndKeepNobodyOut(t *testing.T) {
	w := startWorker(t, 8)
	client := w.greeted(t)
	var strangers []peer
	for range 4 {
		strangers = append(strangers, w.dial(t))
		strangers[len(strangers)-1].challenge()
	}
	newcomer := w.dial(t)
	newcomer.send(hello)
	w.elapsed.Add(int64(strangerGrace))
	newcomer.succeeds()
	strangers[0].isClosed()

	// Neither a challenge nor a mistake buys more time.
	strangers[1].send(challengeRequest)
	strangers[1].isEnded(protocol.StatusMalformed, "one Challenge")
	w.elapsed.Add(int64(protocol.HelloTimeout))
	w.Tick()
	workertest.Await(t, "only clients are left", func() bool { return w.sessions.count() == 2 })
	client.send(listAll)
	client.succeeds()
}

func TestOneApplicationCannotTakeAllConnections(t *testing.T) {
	w := startWorker(t, 8)
	for range 6 {
		w.greeted(t)
	}
	greedy := w.dial(t)
	greedy.send(hello)
	greedy.isEnded(protocol.StatusOverloaded, "the application has its limit of 6")
	w.greetedAs(t, protocol.Token{2})
}

func TestHalfSentFramesOfOneApplicationLeaveMemoryForOthers(t *testing.T) {
	w := startWorker(t, 1000)
	payload := noise(1 << 20)
	push := pushOf(1, payload, payload, payload)
	for range 100 {
		w.greeted(t).send(push[:1000])
	}
	workertest.Await(t, "frames are turned away", func() bool {
		stats := w.store.Stats()
		return int(stats.BusyPushes)+stats.Memory.Buffered/len(push) >= 99
	})
	require.Greater(t, w.store.Stats().Memory.Available(), 4*len(push))
}

func TestStalledTLSReadersHoldNoMemoryAndLoseNothing(t *testing.T) {
	certificate := workertest.NewCertificate(t, "127.0.0.1", 2*time.Hour)
	w := startWorker(t, 100, func(config *Config) { config.TLS = certificate.Worker })
	secure := func() peer {
		p := w.dialTLS(t, certificate)
		p.succeeds()
		return p
	}
	p, payloads := secure(), [][]byte{noise(1 << 20), noise(3), noise(70_000), nil, noise(1 << 20)}
	wanted := slices.Concat(payloads...)
	p.send(pushOf(1, payloads...))
	p.succeeds()
	fetch := p.fetchOfFirstRun(len(wanted))
	for range 8 {
		secure().send(slices.Repeat(fetch, 20))
	}
	p.send(slices.Repeat(fetch, 20))
	for range 20 {
		require.True(t, slices.Equal(wanted, p.succeeds()))
	}
	w.dropAll(t)

	plain := w.dial(t)
	plain.send(hello)
	header, reason, _ := plain.receive()
	require.Equal(t, protocol.StatusDenied, header.Status)
	require.Contains(t, string(reason), "speaks only TLS")
	silent := w.dial(t)
	workertest.Await(t, "the connection is taken", func() bool { return w.sessions.count() == 11 })
	w.elapsed.Add(int64(protocol.HelloTimeout + 1))
	w.Tick()
	_, err := io.ReadAll(silent)
	require.NoError(t, err)
}

func TestUnansweredRequestsOfOneApplicationLeaveBuffersForOthers(t *testing.T) {
	w := startWorker(t, 1000)
	fetch := protocol.Fetch{Ranges: make([]protocol.Range, protocol.MaxFetchRanges)}
	large := frame(protocol.KindFetch, fetch.Append(nil), nil)
	for range 600 {
		w.greeted(t).send(large[:100])
	}
	greedy, other := w.greeted(t), w.greetedAs(t, protocol.Token{2})
	workertest.Await(t, "the application has had its share", func() bool {
		greedy.send(large)
		header, _, _ := greedy.receive()
		return header.Status == protocol.StatusBusy
	})
	other.send(large)
	other.isRefused(protocol.StatusMissing)
	greedy.send(openOutput(1, 1))
	greedy.succeeds()
	greedy.send(tail(follow(1, 1)), tail())
	greedy.succeeds()
	greedy.succeeds()
}

func TestTheLimitOnConnectionsIsToldOverTLSAndStrangersGiveWay(t *testing.T) {
	certificate := workertest.NewCertificate(t, "127.0.0.1", 2*time.Hour)
	w := startWorker(t, 3, func(config *Config) { config.TLS = certificate.Worker })
	w.dialTLS(t, certificate).succeeds()
	w.dialTLS(t, certificate).succeeds()
	w.dial(t)
	w.dialTLS(t, certificate).isRefused(protocol.StatusOverloaded)
	w.elapsed.Add(int64(strangerGrace))
	w.dialTLS(t, certificate).succeeds()
}

// dialTLS has sent its Hello.
func (w *testWorker) dialTLS(t testing.TB, certificate workertest.Certificate) peer {
	certificate.Client.ServerName = "127.0.0.1"
	p := w.dial(t)
	p.stream = tls.Client(p.TCPConn, certificate.Client)
	p.send(hello)
	return p
}
