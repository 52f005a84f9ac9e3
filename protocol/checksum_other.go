//go:build !amd64 || purego

package protocol

func (c Checksum) addFolded(more []byte) (Checksum, []byte) {
	return c, more
}
