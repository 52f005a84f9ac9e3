package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shuttle-rss/shuttle/internal/httpaccess"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server/status"
)

const (
	statusTimeout  = 10 * time.Second
	workersAtATime = 64
)

type statusCommand struct {
	Addresses  []string   `arg:"" optional:"" name:"address" help:"HTTP addresses of workers, in place of --http."`
	HTTP       []string   `default:"${http}" help:"HTTP address of a worker, or a name for many. Repeats."`
	SecretFile secretFile `placeholder:"FILE" help:"File with the cluster secret."`
	JSON       bool       `help:"Print JSON."`
}

// workerStatus has either a report or an error.
type workerStatus struct {
	HTTP  string `json:"http"`
	Error string `json:"error,omitempty"`
	// Page opens the status page, with a ticket if that takes one.
	Page string `json:"page,omitempty"`
	*status.Report
	ticketed bool
}

func (c *statusCommand) Run(interrupted context.Context) error {
	given := c.HTTP
	if len(c.Addresses) > 0 {
		given = c.Addresses
	}
	workers, err := findWorkers(interrupted, net.DefaultResolver.LookupNetIP, given)
	if err != nil {
		return err
	}
	var asking errgroup.Group
	asking.SetLimit(workersAtATime)
	for _, worker := range workers {
		asking.Go(func() error {
			err := worker.ask(interrupted, c.SecretFile.Secret)
			if err != nil {
				worker.Error = err.Error()
			}
			return err
		})
	}
	failure := asking.Wait()
	show := printTables
	if c.JSON {
		show = printJSON
	}
	if err := show(os.Stdout, workers); err != nil || failure == nil {
		return err
	}
	return fmt.Errorf("%d of %d workers gave no status", len(workers)-len(answered(workers)), len(workers))
}

type lookupFunc func(ctx context.Context, network, host string) ([]netip.Addr, error)

func findWorkers(ctx context.Context, lookup lookupFunc, given []string) ([]*workerStatus, error) {
	var workers []*workerStatus
	seen := make(map[string]bool)
	for text := range strings.SplitSeq(strings.Join(given, ","), ",") {
		if strings.TrimSpace(text) == "" {
			continue
		}
		name, port, err := httpAddress(text)
		if err != nil {
			return nil, err
		}
		for _, host := range hostsOf(ctx, lookup, name) {
			if address := net.JoinHostPort(host, port); !seen[address] {
				seen[address] = true
				workers = append(workers, &workerStatus{HTTP: address})
			}
		}
	}
	if len(workers) == 0 {
		return nil, errors.New("there is no worker to ask: give its HTTP address")
	}
	return workers, nil
}

// hostsOf lets a name stand for all its addresses. It keeps to one IP version, or each worker with
// both would count twice.
func hostsOf(ctx context.Context, lookup lookupFunc, name string) (hosts []string) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	// If this fails, so will the call, and say why.
	addresses, _ := lookup(ctx, "ip", name)
	for index, address := range addresses {
		addresses[index] = address.Unmap()
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	for _, address := range slices.Compact(addresses) {
		if address.BitLen() == addresses[0].BitLen() {
			hosts = append(hosts, address.String())
		}
	}
	// A worker answers its own machine freely only under a name that no web page can have.
	if len(hosts) > 1 || (len(hosts) == 1 && addresses[0].IsLoopback() && name != "localhost") {
		return hosts
	}
	return []string{name}
}

func (w *workerStatus) ask(ctx context.Context, secret protocol.Secret) error {
	ctx, cancel := context.WithTimeoutCause(ctx, statusTimeout, fmt.Errorf("no answer in %s", statusTimeout))
	defer cancel()
	reply, err := call(ctx, secret, http.MethodGet, w.HTTP, "/api/status")
	if err != nil {
		return err
	}
	var report status.Report
	if json.Unmarshal(reply.Body, &report) != nil || report.State == "" {
		return errors.New("the answer is not that of a Shuttle worker")
	}
	page := url.URL{Scheme: "http", Host: w.HTTP, Path: "/"}
	if w.ticketed = reply.Ticket != ""; w.ticketed {
		page.RawQuery = url.Values{httpaccess.TicketParameter: {reply.Ticket}}.Encode()
	}
	w.Report = &report
	w.Page = page.String()
	return nil
}

func answered(workers []*workerStatus) []*workerStatus {
	return slices.DeleteFunc(slices.Clone(workers), func(worker *workerStatus) bool { return worker.Report == nil })
}
