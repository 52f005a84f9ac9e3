package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// maxDrainWait is far more than spilling any budget takes. The worker gives up sooner if its disks fail.
const maxDrainWait = 6 * time.Hour

type drainCommand struct {
	HTTP string `default:"${http}" help:"The worker's HTTP address."`
}

func (c *drainCommand) Run(interrupted context.Context) (err error) {
	waiting, cancel := context.WithTimeout(interrupted, maxDrainWait)
	defer cancel()
	address := strings.TrimPrefix(strings.TrimSpace(c.HTTP), "http://")
	request, err := http.NewRequestWithContext(waiting, http.MethodPost, "http://"+address+"/drain", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, response.Body.Close()) }()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 4096))
		return fmt.Errorf("the worker at %s is not drained: %s", address, strings.TrimSpace(string(reason)))
	}
	_, err = fmt.Println("drained: all data is in spill files, and the worker is exiting")
	return err
}
