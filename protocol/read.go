package protocol

const (
	listBytes        = 32
	fetchHeaderBytes = 8
	rangeBytes       = 24
)

// List asks for a page of the tables of runs in a range of partitions and of maps. Both ends are
// excluded.
type List struct {
	Shuffle                      uint64
	FirstPartition, EndPartition uint32
	FirstMap, EndMap             uint32
	// Cursor is 0 for the first page, and then comes from the last reply.
	Cursor uint64
}

// Append adds the request's meta to buffer.
func (l List) Append(buffer []byte) []byte {
	buffer = le.AppendUint64(buffer, l.Shuffle)
	buffer = le.AppendUint32(buffer, l.FirstPartition)
	buffer = le.AppendUint32(buffer, l.EndPartition)
	buffer = le.AppendUint32(buffer, l.FirstMap)
	buffer = le.AppendUint32(buffer, l.EndMap)
	return le.AppendUint64(buffer, l.Cursor)
}

// ParseList decodes the meta of a List request.
func ParseList(meta []byte) (List, error) {
	if len(meta) != listBytes {
		return List{}, malformed("a List has %d bytes, not %d", len(meta), listBytes)
	}
	return List{
		Shuffle:        le.Uint64(meta),
		FirstPartition: le.Uint32(meta[8:]),
		EndPartition:   le.Uint32(meta[12:]),
		FirstMap:       le.Uint32(meta[16:]),
		EndMap:         le.Uint32(meta[20:]),
		Cursor:         le.Uint64(meta[24:]),
	}, nil
}

// AppendListReply adds the meta of a reply to a List. A cursor of 0 ends the listing.
func AppendListReply(buffer []byte, cursor uint64) []byte {
	return le.AppendUint64(buffer, cursor)
}

// ParseListReply decodes the cursor from the meta of a reply to a List.
func ParseListReply(meta []byte) (uint64, error) {
	if len(meta) != 8 {
		return 0, malformed("a reply to List has %d bytes, not 8", len(meta))
	}
	return le.Uint64(meta), nil
}

// Range is some bytes of a run, counted from the start of its table.
type Range struct {
	Run    RunID
	Offset uint64
	Bytes  uint32
}

// Fetch asks for ranges of a shuffle's runs.
type Fetch struct {
	Shuffle uint64
	Ranges  []Range
}

// Append adds the request's meta to buffer.
func (f Fetch) Append(buffer []byte) []byte {
	buffer = le.AppendUint64(buffer, f.Shuffle)
	for _, wanted := range f.Ranges {
		buffer = le.AppendUint64(buffer, wanted.Run.Segment)
		buffer = le.AppendUint32(buffer, wanted.Run.Number)
		buffer = le.AppendUint64(buffer, wanted.Offset)
		buffer = le.AppendUint32(buffer, wanted.Bytes)
	}
	return buffer
}

// ParseFetch decodes the meta of a Fetch request. The ranges reuse the memory of spare.
func ParseFetch(meta []byte, spare []Range) (Fetch, error) {
	if len(meta) < fetchHeaderBytes || (len(meta)-fetchHeaderBytes)%rangeBytes != 0 {
		return Fetch{}, malformed("a Fetch of %d bytes does not hold whole ranges", len(meta))
	}
	fetch := Fetch{Shuffle: le.Uint64(meta), Ranges: spare[:0]}
	var totalBytes uint64
	for rest := meta[fetchHeaderBytes:]; len(rest) > 0; rest = rest[rangeBytes:] {
		wanted := Range{
			Run:    RunID{Segment: le.Uint64(rest), Number: le.Uint32(rest[8:])},
			Offset: le.Uint64(rest[12:]),
			Bytes:  le.Uint32(rest[20:]),
		}
		totalBytes += uint64(wanted.Bytes)
		fetch.Ranges = append(fetch.Ranges, wanted)
	}
	if totalBytes > MaxDataBytes {
		return Fetch{}, malformed("a Fetch asks for %d bytes; the limit is %d", totalBytes, MaxDataBytes)
	}
	return fetch, nil
}
