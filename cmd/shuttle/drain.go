package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"
)

// maxDrainWait is far more than spilling any budget takes. The worker gives up sooner if its disks fail.
const maxDrainWait = 6 * time.Hour

type drainCommand struct {
	HTTP       string     `default:"${http}" help:"The worker's HTTP address."`
	SecretFile secretFile `placeholder:"FILE" help:"File with the cluster secret, if the worker has one."`
}

func (c *drainCommand) Run(interrupted context.Context) error {
	host, port, err := httpAddress(c.HTTP)
	if err != nil {
		return err
	}
	address := net.JoinHostPort(host, port)
	waiting, cancel := context.WithTimeout(interrupted, maxDrainWait)
	defer cancel()
	if _, err := call(waiting, c.SecretFile.Secret, http.MethodPost, address, "/drain"); err != nil {
		return fmt.Errorf("the worker at %s is not drained: %w", address, err)
	}
	_, err = fmt.Println("drained: all data is in spill files, and the worker is exiting")
	return err
}
