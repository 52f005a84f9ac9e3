package spill

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/protocol"
)

// oneName is a directory with one entry, which cannot be opened.
type oneName struct {
	FileSystem
	info    Info
	removed []string
}

func (o *oneName) List(string) ([]Info, error)     { return []Info{o.info}, nil }
func (o *oneName) Open(string) (ReadCloser, error) { return nil, fs.ErrPermission }

func (o *oneName) Remove(name string) error {
	o.removed = append(o.removed, name)
	return nil
}

// FuzzNames holds what is taken for a file of ours against the names that we would give.
func FuzzNames(f *testing.F) {
	f.Add((&File{Segment: 1}).Name(), false)
	f.Add("0000000000000001-00000000000000ff.spill", false)
	f.Add("0000000000000001-00000000000000ff.000000000000000a.tmp", false)
	f.Add(protocol.Token{}.Directory(), true)
	f.Add("", true)
	f.Fuzz(func(t *testing.T, name string, isDirectory bool) {
		listing := &oneName{info: Info{Name: name, IsDirectory: isDirectory}}
		_, err := Scan(listing, noneKnown, func(string, error) {})
		require.NoError(t, err)
		if len(listing.removed) > 0 {
			require.Len(t, strings.TrimSuffix(name, path.Ext(name)), len(new(File).stem()))
			require.Contains(t, []string{finalSuffix, temporarySuffix}, path.Ext(name))
		}
		directory := SharedDirectory{FileSystem: listing, Name: "."}
		files, err := directory.Files(0)
		require.NoError(t, err)
		for _, file := range files {
			ours := directory.file(0, file.WorkerID, file.Segment)
			require.True(t, strings.HasPrefix(file.name, ours.stem()+"."))
			require.Equal(t, file.Whole, file.name == ours.Name())
		}
		if IsApplication(listing.info) {
			require.Len(t, name, len(protocol.Token{}.Directory()))
			require.NotContains(t, Redact(&fs.PathError{Path: "/root/" + name, Err: fs.ErrExist}).Error(), name)
		}
	})
}

// FuzzHDFSConfig only resolves the settings: it connects to nothing.
func FuzzHDFSConfig(f *testing.F) {
	f.Add("hdfs://pair/shuttle", "<configuration><property><name>dfs.nameservices</name><value>pair</value></property>"+
		"<property><name>dfs.namenode.rpc-address.pair</name><value>a.invalid:1</value></property></configuration>")
	f.Add("hdfs:///a/../b", "<configuration><property><name>fs.defaultFS</name><value> hdfs://[::1]:1 </value>"+
		"</property></configuration>")
	directory := f.TempDir()
	f.Fuzz(func(t *testing.T, url, settings string) {
		require.NoError(t, os.WriteFile(filepath.Join(directory, "core-site.xml"), []byte(settings), 0o600))
		location, options, err := HDFSConfig{URL: url, ConfigDirectory: directory, User: "worker"}.resolve()
		if err != nil {
			return
		}
		require.NotEmpty(t, options.Addresses)
		require.NotEqual(t, "/", location.Path)
		// Workers hand this URL to clients.
		again, err := parseHDFSURL(location.String())
		require.NoError(t, err)
		require.Equal(t, location, again)
	})
}
