package main

// #include "shuttle.h"
import "C"

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"strings"
	"time"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/protocol"
)

// configFromC also checks the result, so that a mistake in it is told apart from a failure to connect.
func configFromC(given *C.shuttle_config) (config client.Config, err error) {
	if given == nil {
		return config, isNull("the config")
	}
	config = client.Config{
		Workers:  strings.Split(C.GoString(given.workers), ","),
		Name:     C.GoString(given.name),
		Replicas: int(given.replicas),
		Timeout:  time.Duration(given.timeout_milliseconds) * time.Millisecond,
	}
	var secretFailure, tlsFailure error
	if path := strings.TrimSpace(C.GoString(given.secret_file)); path != "" {
		config.Secret, secretFailure = protocol.ReadSecret(path)
	}
	if path := strings.TrimSpace(C.GoString(given.tls_ca_file)); path != "" {
		config.TLS, tlsFailure = trusting(path)
	}
	// Joining connects to nothing.
	trial, configFailure := client.Join(config, protocol.Token{})
	if configFailure == nil {
		configFailure = trial.Close()
	}
	if err := errors.Join(secretFailure, tlsFailure, configFailure); err != nil {
		return config, invalidError{err}
	}
	return config, nil
}

func trusting(path string) (*tls.Config, error) {
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(pem) {
		return nil, invalid("%s has no PEM certificate", path)
	}
	return &tls.Config{RootCAs: authorities}, nil
}
