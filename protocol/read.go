package protocol

const (
	listBytes        = 36
	locationBytes    = 16
	sharedFlag       = 1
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
	// Shared asks for all workers' files on shared storage too.
	Shared bool
}

// WantsMaps reports whether the request's maps overlap those from first to last, both included.
func (l List) WantsMaps(first, last uint32) bool {
	return last >= l.FirstMap && first < l.EndMap
}

// Append adds the request's meta to buffer.
func (l List) Append(buffer []byte) []byte {
	buffer = le.AppendUint64(buffer, l.Shuffle)
	buffer = le.AppendUint32(buffer, l.FirstPartition)
	buffer = le.AppendUint32(buffer, l.EndPartition)
	buffer = le.AppendUint32(buffer, l.FirstMap)
	buffer = le.AppendUint32(buffer, l.EndMap)
	buffer = le.AppendUint64(buffer, l.Cursor)
	if l.Shared {
		return le.AppendUint32(buffer, sharedFlag)
	}
	return le.AppendUint32(buffer, 0)
}

// ParseList decodes the meta of a List request.
func ParseList(meta []byte) (List, error) {
	if len(meta) != listBytes {
		return List{}, malformed("a List has %d bytes, not %d", len(meta), listBytes)
	}
	flags := le.Uint32(meta[32:])
	if flags&^sharedFlag != 0 {
		return List{}, malformed("a List's flags %#x are undefined", flags)
	}
	return List{
		Shuffle:        le.Uint64(meta),
		FirstPartition: le.Uint32(meta[8:]),
		EndPartition:   le.Uint32(meta[12:]),
		FirstMap:       le.Uint32(meta[16:]),
		EndMap:         le.Uint32(meta[20:]),
		Cursor:         le.Uint64(meta[24:]),
		Shared:         flags == sharedFlag,
	}, nil
}

// Location places a run in a file on shared storage. The zero value says that it is not there.
type Location struct {
	WorkerID, Offset uint64
}

// Listing is the meta of a reply to a List.
type Listing struct {
	// Cursor is that of the next page, or 0 after the last.
	Cursor uint64
	// Locations has one for each table, or is empty.
	Locations []Location
}

// Append adds the reply's meta to buffer.
func (l Listing) Append(buffer []byte) []byte {
	buffer = le.AppendUint64(buffer, l.Cursor)
	for _, location := range l.Locations {
		buffer = le.AppendUint64(buffer, location.WorkerID)
		buffer = le.AppendUint64(buffer, location.Offset)
	}
	return buffer
}

// ParseListing decodes the meta of a reply to a List. The result shares no memory with meta.
func ParseListing(meta []byte) (Listing, error) {
	if len(meta)%locationBytes != 8 {
		return Listing{}, malformed("a reply to List has %d bytes", len(meta))
	}
	listing := Listing{Cursor: le.Uint64(meta)}
	for rest := meta[8:]; len(rest) > 0; rest = rest[locationBytes:] {
		listing.Locations = append(listing.Locations, Location{WorkerID: le.Uint64(rest), Offset: le.Uint64(rest[8:])})
	}
	return listing, nil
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
