package httpaccess

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"time"
)

// A stamp is a challenge or a ticket:
//
//	| expiry, Unix seconds (8) | random (8) | signature (16) |
const (
	expiryBytes = 8
	signedBytes = 16
	stampBytes  = 32
)

// stamper makes stamps of one kind, and knows them again with no table. Its key is random and not the
// cluster secret, so a stamp tells nothing of that, and is void at other workers and after a restart.
type stamper struct {
	key  [32]byte
	life time.Duration
}

func newStamper(life time.Duration) stamper {
	s := stamper{life: life}
	rand.Read(s.key[:])
	return s
}

func (s stamper) issue(now time.Time) string {
	signed := make([]byte, signedBytes)
	binary.BigEndian.PutUint64(signed, uint64(now.Add(s.life).Unix()))
	rand.Read(signed[expiryBytes:])
	return s.sign(signed)
}

func (s stamper) sign(signed []byte) string {
	signature := hmac.New(sha256.New, s.key[:])
	signature.Write(signed)
	return encoding.EncodeToString(signature.Sum(signed[:signedBytes:signedBytes])[:stampBytes])
}

// valid compares the text itself, so that a stamp has only one spelling.
func (s stamper) valid(stamp string, now time.Time) bool {
	decoded, err := encoding.DecodeString(stamp)
	return err == nil && len(decoded) == stampBytes &&
		hmac.Equal([]byte(stamp), []byte(s.sign(decoded[:signedBytes]))) &&
		now.Unix() < int64(binary.BigEndian.Uint64(decoded))
}
