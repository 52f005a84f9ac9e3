package main

import (
	"crypto/tls"
	"errors"
	"fmt"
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
