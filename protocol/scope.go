package protocol

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
)

// Token is an application's secret. Whoever holds it can read, write and drop the application's
// data.
type Token [32]byte

// NewToken makes a random token.
func NewToken() Token {
	var token Token
	rand.Read(token[:])
	return token
}

// Application derives the public id of the token's application.
func (t Token) Application() ApplicationID {
	hash := sha256.Sum256(t[:])
	return ApplicationID(hash[:])
}

// Directory is the name of the application's directory on shared storage. Only holders of the token
// can work it out, so it is a secret too.
func (t Token) Directory() string {
	hash := sha256.Sum256(append([]byte("Shuttle directory"), t[:]...))
	return hex.EncodeToString(hash[:16])
}

// FileKey encrypts an application's files on shared storage.
type FileKey [32]byte

// FileKey derives the key of the token's application.
func (t Token) FileKey() FileKey {
	return sha256.Sum256(append([]byte("Shuttle files"), t[:]...))
}

// String keeps the token out of logs.
func (Token) String() string {
	return "[secret]"
}

// ApplicationID is the public name of an application.
type ApplicationID [16]byte

func (id ApplicationID) String() string {
	return hex.EncodeToString(id[:])
}

// ScopeBytes is the size of an encoded [Scope].
const ScopeBytes = 24

// Scope names one shuffle among those of all applications.
type Scope struct {
	Application ApplicationID
	Shuffle     uint64
}

// Append adds the scope's encoding to buffer.
func (s Scope) Append(buffer []byte) []byte {
	buffer = append(buffer, s.Application[:]...)
	return le.AppendUint64(buffer, s.Shuffle)
}

// ParseScope decodes a scope.
func ParseScope(encoded [ScopeBytes]byte) Scope {
	return Scope{Application: ApplicationID(encoded[:]), Shuffle: le.Uint64(encoded[16:])}
}

// Seed is what the checksums of the shuffle's batches and tables start from.
func (s Scope) Seed() Checksum {
	return ChecksumOf(s.Append(make([]byte, 0, ScopeBytes)))
}
