package protocol

import "slices"

const (
	outputIDBytes = 16
	openBytes     = outputIDBytes + 4
	orderBytes    = outputIDBytes + 16
)

// OutputID names the live streams of one attempt, one for each partition.
type OutputID struct {
	Shuffle, Attempt uint64
}

// Append adds the meta of a Watch request to buffer.
func (id OutputID) Append(buffer []byte) []byte {
	return le.AppendUint64(le.AppendUint64(buffer, id.Shuffle), id.Attempt)
}

func parseOutputID(encoded []byte) OutputID {
	return OutputID{Shuffle: le.Uint64(encoded), Attempt: le.Uint64(encoded[8:])}
}

// ParseWatch decodes the meta of a Watch request.
func ParseWatch(meta []byte) (OutputID, error) {
	if len(meta) != outputIDBytes {
		return OutputID{}, malformed("a Watch has %d bytes, not %d", len(meta), outputIDBytes)
	}
	return parseOutputID(meta), nil
}

// Open makes a live output at a worker.
type Open struct {
	Output     OutputID
	Partitions uint32
}

// Append adds the request's meta to buffer.
func (o Open) Append(buffer []byte) []byte {
	return le.AppendUint32(o.Output.Append(buffer), o.Partitions)
}

// ParseOpen decodes the meta of an Open request.
func ParseOpen(meta []byte) (Open, error) {
	if len(meta) != openBytes {
		return Open{}, malformed("an Open has %d bytes, not %d", len(meta), openBytes)
	}
	open := Open{Output: parseOutputID(meta), Partitions: le.Uint32(meta[outputIDBytes:])}
	if open.Partitions == 0 || open.Partitions > MaxLivePartitions {
		return Open{}, malformed("a live output has 1 to %d partitions, not %d", MaxLivePartitions, open.Partitions)
	}
	return open, nil
}

// Credit is the reply to an Append or a Watch.
type Credit struct {
	// Bytes is 0 while the writer must wait for its readers.
	Bytes uint32
	// Acknowledged counts the output's streams whose readers have said so.
	Acknowledged uint32
}

// Append adds the reply's meta to buffer.
func (c Credit) Append(buffer []byte) []byte {
	return le.AppendUint32(le.AppendUint32(buffer, c.Bytes), c.Acknowledged)
}

// OrderFlags say what else an [Order] does.
type OrderFlags uint32

// The flags of PROTOCOL.md.
const (
	OrderFollow OrderFlags = 1 << iota
	OrderAcknowledge
	OrderLeave
)

// Order is an entry of a Tail request.
type Order struct {
	Output    OutputID
	Partition uint32
	// Handle is the reader's own number for the stream.
	Handle      uint32
	CreditBytes uint32
	Flags       OrderFlags
}

// Append adds the entry to the meta of a Tail request.
func (o Order) Append(buffer []byte) []byte {
	buffer = le.AppendUint32(o.Output.Append(buffer), o.Partition)
	buffer = le.AppendUint32(buffer, o.Handle)
	buffer = le.AppendUint32(buffer, o.CreditBytes)
	return le.AppendUint32(buffer, uint32(o.Flags))
}

// ParseTail decodes the meta of a Tail request. The orders reuse the memory of spare.
func ParseTail(meta []byte, spare []Order) ([]Order, error) {
	if len(meta)%orderBytes != 0 {
		return nil, malformed("a Tail of %d bytes does not hold whole orders", len(meta))
	}
	orders := spare[:0]
	for encoded := range slices.Chunk(meta, orderBytes) {
		order := Order{
			Output:      parseOutputID(encoded),
			Partition:   le.Uint32(encoded[16:]),
			Handle:      le.Uint32(encoded[20:]),
			CreditBytes: le.Uint32(encoded[24:]),
			Flags:       OrderFlags(le.Uint32(encoded[28:])),
		}
		if order.Flags&^(OrderFollow|OrderAcknowledge|OrderLeave) != 0 {
			return nil, malformed("the flags %#x of an order are undefined", uint32(order.Flags))
		}
		orders = append(orders, order)
	}
	return orders, nil
}

// AppendTailEntry adds a batch to the meta of a reply to a Tail.
func AppendTailEntry(buffer []byte, handle uint32, batch *Batch) []byte {
	return batch.appendDescription(le.AppendUint32(buffer, handle))
}
