package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/shuttle-rss/shuttle/internal/httpaccess"
	"github.com/shuttle-rss/shuttle/protocol"
)

const defaultHTTPPort = "7461"

// call uses a worker's HTTP side. Its errors are safe to print.
func call(ctx context.Context, secret protocol.Secret, method, address, path string) (httpaccess.Reply, error) {
	reply, err := httpaccess.Client{Secret: secret}.Call(ctx, method, address, path)
	switch {
	case err == nil:
		return reply, nil
	case errors.Is(err, httpaccess.ErrNoSecret):
		return reply, fmt.Errorf("%w: give --secret-file", err)
	default:
		return reply, errors.New(printable(err.Error()))
	}
}

// httpAddress reads HOST, HOST:PORT or a URL. It takes the address that a worker listens on for all
// interfaces to mean this machine, so that one SHUTTLE_HTTP serves all commands.
func httpAddress(text string) (host, port string, err error) {
	address := strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "http://"), "/")
	bare := strings.Trim(address, "[]")
	if _, notIP := netip.ParseAddr(bare); address != "" && (notIP == nil || !strings.Contains(address, ":")) {
		address = net.JoinHostPort(bare, defaultHTTPPort)
	}
	if host, port, err = net.SplitHostPort(address); err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil || strings.ContainsAny(host, " /?#@") || printable(host) != host {
		return "", "", fmt.Errorf("%q is not an HTTP address: write HOST:PORT, such as 127.0.0.1:%s", text, defaultHTTPPort)
	}
	if ip, _ := netip.ParseAddr(host); host == "" || ip.IsUnspecified() {
		host = "127.0.0.1"
	}
	return host, port, nil
}

// printable quotes text that a terminal would act on, or that would break a line or a column.
func printable(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return text
	}
	return strconv.Quote(text)
}
