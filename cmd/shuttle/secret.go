package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/shuttle-rss/shuttle/protocol"
)

type secretCommand struct {
	File string `arg:"" type:"path" help:"The file to make. It must not exist."`
}

func (c *secretCommand) Run() error {
	file, err := os.OpenFile(c.File, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, rand.Text()+rand.Text())
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	_, err = fmt.Printf("wrote a new secret to %s: give it to every worker and driver, and to nobody else\n", c.File)
	return err
}

// secretFile is the flag that names the cluster's secret. No flag takes the secret itself, which the
// list of processes would show.
type secretFile struct {
	protocol.Secret
}

func (s *secretFile) UnmarshalText(text []byte) (err error) {
	if path := strings.TrimSpace(string(text)); path != "" {
		s.Secret, err = protocol.ReadSecret(path)
	}
	return err
}
