package spill

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"

	"github.com/shuttle-rss/shuttle/protocol"
)

// fileCipher encrypts a file on shared storage, in a way that lets any range be read alone.
//
// Engines read as other users, so the files are open to all, and a secret name is not enough: HDFS also
// finds a file by its inode's number, and those can be guessed.
type fileCipher struct {
	block   cipher.Block
	segment uint64
}

func newFileCipher(key protocol.FileKey, segment uint64) *fileCipher {
	block, err := aes.NewCipher(key[:])
	if err != nil {
		panic(err)
	}
	return &fileCipher{block: block, segment: segment}
}

func (c *fileCipher) streamAt(offset int64) cipher.Stream {
	var counter [aes.BlockSize]byte
	binary.BigEndian.PutUint64(counter[:], c.segment)
	binary.BigEndian.PutUint64(counter[8:], uint64(offset/aes.BlockSize))
	stream := cipher.NewCTR(c.block, counter[:])
	skipped := make([]byte, offset%aes.BlockSize)
	stream.XORKeyStream(skipped, skipped)
	return stream
}

// open opens a file, which is plain if c is nil.
func (c *fileCipher) open(fileSystem FileSystem, name string) (ReadCloser, error) {
	input, err := fileSystem.Open(name)
	if err != nil || c == nil {
		return input, err
	}
	return decryptingReader{ReadCloser: input, cipher: c}, nil
}

type decryptingReader struct {
	ReadCloser
	cipher *fileCipher
}

func (r decryptingReader) ReadAt(destination []byte, offset int64) (int, error) {
	read, err := r.ReadCloser.ReadAt(destination, offset)
	r.cipher.streamAt(offset).XORKeyStream(destination[:read], destination[:read])
	return read, err
}
