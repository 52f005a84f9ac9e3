package protocol

import (
	"encoding/binary"
	"hash/crc32"
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// Checksum is the CRC-32C of the bytes added so far. The zero value has none.
type Checksum uint32

// Add returns the checksum of the bytes so far followed by more.
func (c Checksum) Add(more []byte) Checksum {
	c, rest := c.addFolded(more)
	return Checksum(crc32.Update(uint32(c), castagnoli, rest))
}

// ChecksumOf returns the checksum of bytes.
func ChecksumOf(bytes []byte) Checksum {
	return Checksum(0).Add(bytes)
}
