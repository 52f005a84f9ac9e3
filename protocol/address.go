package protocol

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// DefaultPort is where a worker listens unless told otherwise.
const DefaultPort = "7460"

// ParseAddress reads a worker's address as people write it (HOST:PORT, HOST alone, or unix:PATH),
// and returns the arguments for net.Dial or net.Listen.
func ParseAddress(text string) (network, address string, err error) {
	text = strings.TrimSpace(text)
	if scheme, path, ok := strings.Cut(text, ":"); ok && strings.EqualFold(scheme, "unix") && path != "" {
		return "unix", strings.TrimPrefix(path, "//"), nil
	}
	_, notIP := netip.ParseAddr(strings.Trim(text, "[]"))
	if text != "" && (notIP == nil || !strings.Contains(text, ":")) {
		text = net.JoinHostPort(strings.Trim(text, "[]"), DefaultPort)
	}
	host, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil || strings.ContainsAny(host, " /") {
		return "", "", fmt.Errorf("%q is not an address: write HOST:PORT or unix:PATH", text)
	}
	return "tcp", net.JoinHostPort(strings.ToLower(host), port), nil
}
