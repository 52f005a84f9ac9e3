package workertest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/protocol"
)

// Certificate is self-signed, so its file is also that of its authority.
type Certificate struct {
	File, KeyFile  string
	Worker, Client *tls.Config
}

// NewCertificate makes one for a host name or an IP address, which lasts so long from an hour ago.
func NewCertificate(t testing.TB, host string, life time.Duration) Certificate {
	start := time.Now().Add(-time.Hour)
	template := &x509.Certificate{NotBefore: start, NotAfter: start.Add(life), DNSNames: []string{host}}
	if address := net.ParseIP(host); address != nil {
		template.DNSNames, template.IPAddresses = nil, []net.IP{address}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	directory := t.TempDir()
	made := Certificate{File: filepath.Join(directory, "cert.pem"), KeyFile: filepath.Join(directory, "key.pem")}
	for path, block := range map[string]*pem.Block{
		made.File: {Type: "CERTIFICATE", Bytes: signed}, made.KeyFile: {Type: "PRIVATE KEY", Bytes: keyBytes},
	} {
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(block), 0o600))
	}
	pair, err := tls.LoadX509KeyPair(made.File, made.KeyFile)
	require.NoError(t, err)
	made.Worker = &tls.Config{Certificates: []tls.Certificate{pair}}
	made.Client = &tls.Config{RootCAs: x509.NewCertPool()}
	made.Client.RootCAs.AddCert(pair.Leaf)
	return made
}

// NewSecret makes a random cluster secret, and returns its text too.
func NewSecret(t testing.TB) (protocol.Secret, string) {
	text := rand.Text() + rand.Text()
	secret, err := protocol.ParseSecret([]byte(text))
	require.NoError(t, err)
	return secret, text
}
