package spill

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func writeHadoopConfig(t *testing.T, settings map[string]string) string {
	var properties strings.Builder
	for name, value := range settings {
		fmt.Fprintf(&properties, "<property><name>%s</name><value>%s</value></property>", name, value)
	}
	return filepath.Dir(writeLocalFile(t, "core-site.xml", "<configuration>"+properties.String()+"</configuration>"))
}

func writeLocalFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestAnHDFSURLNamesItsNamenodes(t *testing.T) {
	directory := writeHadoopConfig(t, map[string]string{
		"fs.defaultFS":                    "hdfs://pair",
		"dfs.nameservices":                "pair",
		"dfs.ha.namenodes.pair":           "a,b",
		"dfs.namenode.rpc-address.pair.a": "a.invalid:1",
		"dfs.namenode.rpc-address.pair.b": "b.invalid:2",
	})
	for url, want := range map[string][]string{
		"hdfs:///shuttle":            {"a.invalid:1", "b.invalid:2"},
		"hdfs://pair/shuttle":        {"a.invalid:1", "b.invalid:2"},
		"hdfs://c.invalid/shuttle":   {"c.invalid:8020"},
		"hdfs://c.invalid:9/shuttle": {"c.invalid:9"},
	} {
		_, options, err := HDFSConfig{URL: url, ConfigDirectory: directory}.resolve()
		require.NoError(t, err)
		require.Equal(t, want, options.Addresses, url)
	}
}

func TestABadHDFSConfigIsRefusedWithoutShowingSecrets(t *testing.T) {
	url := "hdfs://" + listenSilently(t).Addr().String() + "/shuttle"
	plain := writeHadoopConfig(t, nil)
	secure := writeHadoopConfig(t, map[string]string{"hadoop.security.authentication": "kerberos"})
	krb5Config := writeLocalFile(t, "krb5.conf", "[libdefaults]\n")
	cutKeytab := writeLocalFile(t, "keytab", "\x05\x02\x00\x00\x01\x00hunter2")
	t.Setenv("KRB5CCNAME", "FILE:"+writeLocalFile(t, "cache", "\x05\x04hunter2"))

	for want, config := range map[string]HDFSConfig{
		"has the form":         {URL: "/shuttle"},
		"takes no user":        {URL: strings.Replace(url, "//", "//me:hunter2@", 1)},
		"needs a directory":    {URL: url + "/.."},
		"names no namenode":    {URL: "hdfs:///shuttle", ConfigDirectory: plain},
		"has no core-site.xml": {URL: url, ConfigDirectory: t.TempDir()},
		"replication must be":  {URL: url, Replication: -1},
		"does not set":         {URL: url, ConfigDirectory: plain, Keytab: cutKeytab},
		"given together":       {URL: url, ConfigDirectory: secure, Keytab: cutKeytab},
		"not a valid keytab":   {URL: url, ConfigDirectory: secure, Keytab: cutKeytab, Principal: "me"},
		"or run kinit":         {URL: url, ConfigDirectory: secure},
	} {
		config.Krb5Config = krb5Config
		_, err := OpenHDFS(config)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestHadoopSettingsMayHaveWhiteSpaceAroundThem(t *testing.T) {
	directory := writeHadoopConfig(t, map[string]string{
		"\nfs.defaultFS\n":                 "\r\n  hdfs://one\r\n",
		"dfs.nameservices":                 "one",
		"dfs.namenode.rpc-address.one":     " a.invalid:1 ",
		"hadoop.security.authentication":   "\n  Kerberos\n",
		"dfs.data.transfer.protection":     "authentication, privacy",
		"dfs.client.use.datanode.hostname": "TRUE",
	})
	_, options, err := HDFSConfig{URL: "hdfs:///shuttle", ConfigDirectory: directory}.resolve()
	require.NoError(t, err)
	require.Equal(t, []string{"a.invalid:1"}, options.Addresses)
	require.NotNil(t, options.KerberosClient)
	require.Equal(t, "privacy", options.DataTransferProtection)
	require.True(t, options.UseDatanodeHostname)
}
