package spill

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	krb5client "github.com/jcmturner/gokrb5/v8/client"
	krb5config "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"
)

// kerberosClient reads the credentials afresh, so that each new connection sees a rotated keytab or
// a renewed ticket. It does not use the network.
func (c HDFSConfig) kerberosClient() (*krb5client.Client, error) {
	path := cmp.Or(c.Krb5Config, os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf")
	settings, err := krb5config.Load(path)
	// The settings are usable in spite of a directive that the library does not know.
	if err != nil && !errors.As(err, &krb5config.UnsupportedDirective{}) {
		return nil, fmt.Errorf("reading the Kerberos configuration: %w", err)
	}
	if c.Keytab == "" && c.Principal == "" {
		return clientFromTicketCache(settings)
	}
	return c.clientFromKeytab(settings)
}

func (c HDFSConfig) clientFromKeytab(settings *krb5config.Config) (*krb5client.Client, error) {
	if c.Keytab == "" || c.Principal == "" {
		return nil, errors.New("a Kerberos keytab and its principal must be given together")
	}
	keys := keytab.New()
	if err := loadSecret("keytab", c.Keytab, keys.Unmarshal); err != nil {
		return nil, err
	}
	name, realm, _ := strings.Cut(c.Principal, "@")
	realm = cmp.Or(realm, settings.LibDefaults.DefaultRealm)
	// Active Directory refuses the FAST negotiation that the library tries by default.
	return krb5client.NewWithKeytab(name, realm, keys, settings, krb5client.DisablePAFXFAST(true)), nil
}

func clientFromTicketCache(settings *krb5config.Config) (*krb5client.Client, error) {
	path := cmp.Or(os.Getenv("KRB5CCNAME"), fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid()))
	var cache credentials.CCache
	if err := loadSecret("ticket cache", strings.TrimPrefix(path, "FILE:"), cache.Unmarshal); err != nil {
		return nil, fmt.Errorf("the cluster needs Kerberos, so give a keytab or run kinit: %w", err)
	}
	return krb5client.NewFromCCache(&cache, settings, krb5client.DisablePAFXFAST(true))
}

// loadSecret hides why a file does not parse: the library's errors quote the file's bytes, keys and
// all. Its parsers also panic on some files that are cut short.
func loadSecret(kind, path string, parse func([]byte) error) (err error) {
	contents, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("reading the %s: %w", kind, err)
	}
	invalid := fmt.Errorf("%s is not a valid %s", path, kind)
	defer func() {
		if recover() != nil {
			err = invalid
		}
	}()
	if parse(contents) != nil {
		return invalid
	}
	return nil
}
