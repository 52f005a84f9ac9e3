package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
)

// workerTLS is nil if neither file is given.
func workerTLS(certificateFile, keyFile string) (*tls.Config, error) {
	certificateFile, keyFile = strings.TrimSpace(certificateFile), strings.TrimSpace(keyFile)
	if certificateFile == "" && keyFile == "" {
		return nil, nil
	}
	if certificateFile == "" || keyFile == "" {
		return nil, errors.New("TLS takes both --tls-cert and --tls-key")
	}
	certificate, err := tls.LoadX509KeyPair(certificateFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}}, nil
}

// clientTLS is nil if no file is given.
func clientTLS(authorityFile string) (*tls.Config, error) {
	if authorityFile = strings.TrimSpace(authorityFile); authorityFile == "" {
		return nil, nil
	}
	text, err := os.ReadFile(authorityFile)
	if err != nil {
		return nil, err
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s has no PEM certificate", authorityFile)
	}
	return &tls.Config{RootCAs: authorities}, nil
}
