package protocol

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
)

// The limits on a secret's text. The lower one keeps out passwords, which could be guessed from one
// overheard handshake.
const (
	MinSecretBytes = 32
	MaxSecretBytes = 4096
)

const byteOrderMark = "\ufeff"

// Secret is what the workers of a cluster and their clients share. The zero value is no secret.
type Secret struct {
	// key is a function, so that no way of printing a Secret, or a struct that has one, can show it.
	key func() []byte
}

// ParseSecret takes the text of a secret. White space around it does not count.
func ParseSecret(text []byte) (Secret, error) {
	key := bytes.Clone(bytes.Trim(bytes.TrimPrefix(text, []byte(byteOrderMark)), " \t\r\n"))
	if len(key) < MinSecretBytes || len(text) > MaxSecretBytes {
		return Secret{}, fmt.Errorf("a secret has %d to %d characters: make one with `shuttle secret FILE`",
			MinSecretBytes, MaxSecretBytes)
	}
	if bytes.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return Secret{}, errors.New("a secret is one word of ASCII text: make one with `shuttle secret FILE`")
	}
	return Secret{key: func() []byte { return key }}, nil
}

// ReadSecret takes the secret in a file.
func ReadSecret(path string) (Secret, error) {
	file, err := os.Open(path)
	if err != nil {
		// The path stays out, in case somebody gave the secret itself.
		return Secret{}, fmt.Errorf("cannot open the secret's file: %w", errors.Unwrap(err))
	}
	// Nothing was written, so closing cannot lose anything.
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, MaxSecretBytes+1))
	if err != nil {
		return Secret{}, err
	}
	secret, err := ParseSecret(text)
	if err != nil {
		return Secret{}, fmt.Errorf("%s: %w", path, err)
	}
	return secret, nil
}

// IsSet is false for the zero value.
func (s Secret) IsSet() bool {
	return s.key != nil
}

// Sign is the HMAC-SHA-256 of the purpose, a zero byte and the parts. The secret must be set.
func (s Secret) Sign(purpose string, parts ...[]byte) [32]byte {
	return sign(s.key(), append([][]byte{[]byte(purpose), {0}}, parts...)...)
}

// Prove answers a worker's challenge for one application. It goes by way of the application's pass, so
// that an engine can give its tasks the pass and keep the secret from them.
func (s Secret) Prove(application ApplicationID, challenge Challenge) Proof {
	pass := s.Sign("Shuttle pass", application[:])
	return sign(pass[:], challenge[:])
}

func sign(key []byte, parts ...[]byte) [32]byte {
	mac := hmac.New(sha256.New, key)
	for _, part := range parts {
		mac.Write(part)
	}
	return [32]byte(mac.Sum(nil))
}

// Challenge is the meta of the reply to a Challenge request. It is good for one Hello.
type Challenge [32]byte

// NewChallenge makes a random challenge.
func NewChallenge() Challenge {
	var challenge Challenge
	rand.Read(challenge[:])
	return challenge
}

// ParseChallenge decodes the meta of a reply to a Challenge.
func ParseChallenge(meta []byte) (Challenge, error) {
	if len(meta) != len(Challenge{}) {
		return Challenge{}, malformed("a reply to Challenge has %d bytes, not %d", len(meta), len(Challenge{}))
	}
	return Challenge(meta), nil
}

// Proof shows that a client has the secret, or its application's pass.
type Proof [32]byte

// Equal takes the same time wherever the two differ.
func (p Proof) Equal(other Proof) bool {
	return hmac.Equal(p[:], other[:])
}
