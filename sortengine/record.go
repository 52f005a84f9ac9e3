package sortengine

import (
	"encoding/binary"
	"fmt"
)

// AppendRecord appends the encoding of one record to batch. The caller keeps
// the key and the value below 2^31 bytes each.
func AppendRecord(batch, key, value []byte) []byte {
	if len(key) > maxLength || len(value) > maxLength {
		panic("sortengine: key or value of 2^31 bytes or more")
	}
	batch = binary.AppendUvarint(batch, uint64(len(key)))
	batch = binary.AppendUvarint(batch, uint64(len(value)))
	batch = append(batch, key...)
	return append(batch, value...)
}

// ParseRecord parses the record at the start of data, and returns the size of
// its encoding. The key and value alias data. Its error wraps [ErrMalformed].
func ParseRecord(data []byte) (key, value []byte, size int, err error) {
	shape, ok := shortLayout(data)
	if !ok {
		shape, err = parseLayout(data)
		if err != nil {
			return nil, nil, 0, err
		}
	}
	key = data[shape.keyStart:shape.keyEnd:shape.keyEnd]
	value = data[shape.keyEnd:shape.size:shape.size]
	return key, value, shape.size, nil
}

// ParseChunkRecord parses the batch index and the record at the start of
// chunk, and returns their size together. The caller holds the index against
// its batch table. Its error wraps [ErrMalformed].
func ParseChunkRecord(chunk []byte) (batch int, key, value []byte, size int, err error) {
	if len(chunk) < BatchIndexBytes {
		return 0, nil, nil, 0, errShortBatchIndex
	}
	key, value, size, err = ParseRecord(chunk[BatchIndexBytes:])
	if err != nil {
		return 0, nil, nil, 0, err
	}
	return int(binary.LittleEndian.Uint16(chunk)), key, value, BatchIndexBytes + size, nil
}

var errShortBatchIndex = fmt.Errorf("%w: batch index is cut short", ErrMalformed)

// layout locates the parts of a record, counting from its first byte.
type layout struct {
	keyStart int
	keyEnd   int
	size     int
}

// shortLayout handles a whole record with one-byte lengths. It stands apart
// from parseLayout so that it is small enough to inline into the hot loops.
func shortLayout(data []byte) (layout, bool) {
	if len(data) < minRecordBytes {
		return layout{}, false
	}
	keyEnd := minRecordBytes + int(data[0])
	size := keyEnd + int(data[1])
	return layout{minRecordBytes, keyEnd, size}, data[0]|data[1] < 0x80 && size <= len(data)
}

// parseLayout handles any record, and says what is wrong with a bad one.
func parseLayout(data []byte) (layout, error) {
	keyBytes, keyWidth, err := parseLength(data, "key")
	if err != nil {
		return layout{}, err
	}
	valueBytes, valueWidth, err := parseLength(data[keyWidth:], "value")
	if err != nil {
		return layout{}, err
	}
	keyStart := keyWidth + valueWidth
	left := len(data) - keyStart
	if keyBytes > left || valueBytes > left-keyBytes {
		return layout{}, fmt.Errorf("%w: a key of %d bytes and a value of %d overrun the %d bytes left",
			ErrMalformed, keyBytes, valueBytes, left)
	}
	return layout{keyStart, keyStart + keyBytes, keyStart + keyBytes + valueBytes}, nil
}

func parseLength(data []byte, field string) (length, width int, err error) {
	value, width := binary.Uvarint(data)
	switch {
	case width == 0:
		return 0, 0, fmt.Errorf("%w: %s length is cut short", ErrMalformed, field)
	case width < 0 || value > maxLength:
		return 0, 0, fmt.Errorf("%w: %s length is 2^31 or more", ErrMalformed, field)
	case width > 1 && data[width-1] == 0:
		return 0, 0, fmt.Errorf("%w: %s length is not minimally encoded", ErrMalformed, field)
	}
	return int(value), width, nil
}

// trustedLayout handles a record that has been parsed before, so it leaves out
// the checks and the errors.
func trustedLayout(data []byte) layout {
	keyBytes, keyWidth := binary.Uvarint(data)
	valueBytes, valueWidth := binary.Uvarint(data[keyWidth:])
	keyStart := keyWidth + valueWidth
	keyEnd := keyStart + int(keyBytes)
	return layout{keyStart, keyEnd, keyEnd + int(valueBytes)}
}
