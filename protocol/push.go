package protocol

// The sizes of the parts of a Push request's meta.
const (
	PushHeaderBytes = 20
	PushEntryBytes  = 4 + descriptionBytes
)

// PushHeader says whose batches a push holds.
type PushHeader struct {
	Shuffle uint64
	Attempt uint64
	Map     uint32
}

// Append starts the meta of a Push request. [AppendPushEntry] adds its batches.
func (h PushHeader) Append(buffer []byte) []byte {
	buffer = le.AppendUint64(buffer, h.Shuffle)
	buffer = le.AppendUint64(buffer, h.Attempt)
	return le.AppendUint32(buffer, h.Map)
}

// AppendPushEntry adds a sealed batch to the meta of a Push request.
func AppendPushEntry(buffer []byte, batch *Batch) []byte {
	return batch.appendDescription(le.AppendUint32(buffer, batch.Partition))
}

// Push is the meta of a Push request that has passed [ParsePush].
type Push []byte

// ParsePush checks the meta of a Push request, whose frame has dataBytes of data.
func ParsePush(meta []byte, dataBytes int) (Push, error) {
	if len(meta) <= PushHeaderBytes || (len(meta)-PushHeaderBytes)%PushEntryBytes != 0 {
		return nil, malformed("a Push of %d bytes does not hold one or more whole entries", len(meta))
	}
	push := Push(meta)
	storedBytes := 0
	for index := range push.Len() {
		batch := push.Batch(index)
		if err := batch.check(); err != nil {
			return nil, err
		}
		storedBytes += int(batch.StoredBytes)
	}
	if storedBytes != dataBytes {
		return nil, malformed("a Push describes %d bytes of payloads, but carries %d", storedBytes, dataBytes)
	}
	return push, nil
}

// Header says whose batches these are.
func (p Push) Header() PushHeader {
	return PushHeader{Shuffle: le.Uint64(p), Attempt: le.Uint64(p[8:]), Map: le.Uint32(p[16:])}
}

// Len is the number of batches.
func (p Push) Len() int {
	return (len(p) - PushHeaderBytes) / PushEntryBytes
}

// Batch decodes one entry.
func (p Push) Batch(index int) Batch {
	header := p.Header()
	entry := p[PushHeaderBytes+index*PushEntryBytes:]
	batch := Batch{Attempt: header.Attempt, Map: header.Map, Partition: le.Uint32(entry)}
	batch.parseDescription(entry[4:])
	return batch
}

// Acknowledgement is the reply to a Push.
type Acknowledgement struct {
	WindowBytes uint32
	// Oversized has those of the push's partitions that should spread over all workers.
	Oversized []uint32
}

// Append adds the reply's meta to buffer.
func (a Acknowledgement) Append(buffer []byte) []byte {
	buffer = le.AppendUint32(buffer, a.WindowBytes)
	for _, partition := range a.Oversized {
		buffer = le.AppendUint32(buffer, partition)
	}
	return buffer
}

// ParseAcknowledgement decodes the meta of a reply to a Push. The partitions reuse the memory of spare.
func ParseAcknowledgement(meta []byte, spare []uint32) (Acknowledgement, error) {
	if len(meta) == 0 || len(meta)%4 != 0 {
		return Acknowledgement{}, malformed("a reply to Push has %d bytes", len(meta))
	}
	parsed := Acknowledgement{WindowBytes: le.Uint32(meta), Oversized: spare[:0]}
	for rest := meta[4:]; len(rest) > 0; rest = rest[4:] {
		parsed.Oversized = append(parsed.Oversized, le.Uint32(rest))
	}
	return parsed, nil
}
