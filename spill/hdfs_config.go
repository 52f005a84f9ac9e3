package spill

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/user"
	"path"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"
)

const (
	defaultHDFSTimeout  = 30 * time.Second
	defaultNamenodePort = "8020"
	mostReplication     = 512
)

// HDFSConfig says where a directory on HDFS is, and how to reach it. Only URL is required.
type HDFSConfig struct {
	// URL is hdfs://namenode[:port]/path, hdfs://nameservice/path, or hdfs:///path for fs.defaultFS.
	URL string
	// ConfigDirectory holds core-site.xml and hdfs-site.xml. The default is the first that has them
	// of HADOOP_CONF_DIR, HADOOP_HOME's configuration and /etc/hadoop/conf.
	ConfigDirectory string
	// User applies without Kerberos. The default is HADOOP_USER_NAME, or else the system user.
	User string
	// Keytab and Principal log in to Kerberos. Without them, the ticket cache does.
	Keytab, Principal string
	// Krb5Config defaults to KRB5_CONFIG, or else /etc/krb5.conf.
	Krb5Config string
	// Replication is the number of copies of each file. Zero is the cluster's default.
	Replication int
	// Timeout bounds each call. The default is 30 seconds.
	Timeout time.Duration
}

// resolve finds the directory's full URL, and the library's options for its cluster.
func (c HDFSConfig) resolve() (*url.URL, hdfs.ClientOptions, error) {
	location, err := parseHDFSURL(c.URL)
	if err != nil {
		return nil, hdfs.ClientOptions{}, err
	}
	options, err := c.clientOptions(location)
	if err != nil {
		return nil, hdfs.ClientOptions{}, fmt.Errorf("%s: %w", c.URL, err)
	}
	return location, options, nil
}

// parseHDFSURL leaves the URL out of its errors until it is known to hold no password.
func parseHDFSURL(text string) (*url.URL, error) {
	location, err := url.Parse(text)
	if err != nil || location.Scheme != "hdfs" || location.Opaque != "" {
		return nil, errors.New("an HDFS URL has the form hdfs://namenode:port/path")
	}
	if location.User != nil || location.RawQuery != "" || location.Fragment != "" {
		return nil, errors.New("an HDFS URL takes no user, password, query or fragment")
	}
	root := path.Clean("/" + location.Path)
	if root == "/" {
		return nil, fmt.Errorf("%s: the URL needs a directory, such as /shuttle", text)
	}
	return &url.URL{Scheme: "hdfs", Host: location.Host, Path: root}, nil
}

// clientOptions also fills in the location's authority, if it has none.
func (c HDFSConfig) clientOptions(location *url.URL) (options hdfs.ClientOptions, err error) {
	if c.Replication < 0 || c.Replication > mostReplication {
		return options, fmt.Errorf("the replication must be from 0 to %d", mostReplication)
	}
	if c.Timeout < 0 {
		return options, errors.New("the timeout cannot be negative")
	}
	settings, err := c.loadSettings()
	if err != nil {
		return options, err
	}
	settings = trimSettings(settings)
	if location.Host == "" {
		if location.Host, err = defaultAuthority(settings); err != nil {
			return options, err
		}
	}
	options = hdfs.ClientOptionsFromConf(settings)
	options.Addresses = namenodeAddresses(settings, location)
	if options.KerberosClient != nil {
		return options, nil
	}
	if c.Keytab != "" || c.Principal != "" {
		return options, errors.New("a keytab or principal is given, but the Hadoop configuration does not set " +
			"hadoop.security.authentication to kerberos; check HADOOP_CONF_DIR")
	}
	options.User, err = c.userName()
	return options, err
}

func (c HDFSConfig) loadSettings() (hadoopconf.HadoopConf, error) {
	if c.ConfigDirectory == "" {
		return hadoopconf.LoadFromEnvironment()
	}
	settings, err := hadoopconf.Load(c.ConfigDirectory)
	if err == nil && settings == nil {
		err = fmt.Errorf("%s has no core-site.xml or hdfs-site.xml", c.ConfigDirectory)
	}
	return settings, err
}

// trimSettings reads names, values and lists as Hadoop does. The library takes each as it stands, so
// white space around "kerberos" would turn Kerberos off, and in a list it would weaken the protection.
func trimSettings(settings hadoopconf.HadoopConf) hadoopconf.HadoopConf {
	trimmed := make(hadoopconf.HadoopConf, len(settings))
	for name, value := range settings {
		items := strings.Split(value, ",")
		for index, item := range items {
			items[index] = strings.TrimSpace(item)
		}
		if value = strings.Join(items, ","); strings.EqualFold(value, "true") {
			value = "true"
		}
		trimmed[strings.TrimSpace(name)] = value
	}
	return trimmed
}

func defaultAuthority(settings hadoopconf.HadoopConf) (string, error) {
	location, err := url.Parse(cmp.Or(settings["fs.defaultFS"], settings["fs.default.name"]))
	if err != nil || location.Scheme != "hdfs" || location.Host == "" {
		return "", errors.New("the URL names no namenode, and fs.defaultFS is no hdfs:// URL; check HADOOP_CONF_DIR")
	}
	return location.Host, nil
}

func namenodeAddresses(settings hadoopconf.HadoopConf, location *url.URL) []string {
	if addresses := settings.NamenodesForNameservice(location.Host); len(addresses) > 0 {
		return addresses
	}
	return []string{net.JoinHostPort(location.Hostname(), cmp.Or(location.Port(), defaultNamenodePort))}
}

func (c HDFSConfig) userName() (string, error) {
	if name := cmp.Or(c.User, os.Getenv("HADOOP_USER_NAME")); name != "" {
		return name, nil
	}
	current, err := user.Current()
	if err != nil {
		return "", fmt.Errorf("set HADOOP_USER_NAME, since the system user has no name: %w", err)
	}
	return current.Username, nil
}
