package main

// #include "shuttle.h"
import "C"

import (
	"errors"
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
	config.TLS, tlsFailure = client.Trusting(C.GoString(given.tls_ca_file))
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
