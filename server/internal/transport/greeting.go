package transport

import (
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server/internal/store"
)

var (
	errNoProof = protocol.Errorf(protocol.StatusDenied,
		"this worker needs the cluster's secret, and the client has none: give it the secret's file")
	errWrongProof = protocol.Errorf(protocol.StatusDenied, "the client's secret is not this worker's")
)

// onGreeting handles the frames up to Hello, where any error ends the connection.
func (s *session) onGreeting(err error) {
	switch {
	case err != nil:
	case s.header.Kind == protocol.KindChallenge:
		err = s.onChallenge()
	default:
		err = s.onHello()
	}
	if err != nil {
		s.end(err)
	}
}

func (s *session) onChallenge() error {
	if s.challenge != nil || len(s.meta.bytes) != 0 {
		return protocol.Errorf(protocol.StatusMalformed, "a connection has one Challenge at most, with no meta")
	}
	s.challenge = new(protocol.NewChallenge())
	s.nextFrame()
	s.succeed(append(protocol.BeginFrame(s.reply[:0]), s.challenge[:]...))
	return nil
}

func (s *session) onHello() error {
	hello, err := protocol.ParseHello(s.meta.bytes)
	if err != nil {
		return err
	}
	caller := store.NewCaller(hello.Token)
	if err := s.checkProof(caller.ID, hello.Proof); err != nil {
		return err
	}
	buffers, err := s.transport.sessions.welcome(s, caller.ID)
	if err != nil {
		return err
	}
	s.buffers = buffers
	s.greeted = true
	s.caller = caller
	s.nextFrame()
	welcome := protocol.Welcome{WindowBytes: s.window(), DirectoryURL: s.transport.config.Store.DirectoryURL(caller)}
	welcome.WorkerID, welcome.StartID = s.transport.config.Store.IDs()
	s.succeed(welcome.Append(protocol.BeginFrame(s.reply[:0])))
	return nil
}

func (s *session) checkProof(application protocol.ApplicationID, proof *protocol.Proof) error {
	switch secret := s.transport.config.Secret; {
	case !secret.IsSet():
		return nil
	case proof == nil || s.challenge == nil:
		return errNoProof
	case !proof.Equal(secret.Prove(application, *s.challenge)):
		return errWrongProof
	default:
		return nil
	}
}
