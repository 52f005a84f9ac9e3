package protocol

// Kind says what a frame asks or answers.
type Kind uint8

// The kinds of frame. KindGoodbye carries the error with which a worker ends a connection.
const (
	KindGoodbye Kind = iota
	KindHello
	KindLease
	KindPush
	KindList
	KindFetch
	KindChallenge
	KindOpen
	KindAppend
	KindWatch
	KindTail
)

// HeaderBytes is the size of a frame's header.
const HeaderBytes = 24

const headerChecksumOffset = 20

// Header starts every frame.
type Header struct {
	Kind         Kind
	Status       Status
	RequestID    uint32
	MetaBytes    int
	DataBytes    int
	metaChecksum Checksum
}

// BeginFrame adds room for a header to buffer. The caller appends the meta and calls [FinishFrame].
func BeginFrame(buffer []byte) []byte {
	var room [HeaderBytes]byte
	return append(buffer, room[:]...)
}

// FinishFrame fills in the header at the start of frame, whose other bytes are the meta. It works
// out the meta's length itself.
func FinishFrame(frame []byte, header Header) {
	meta := frame[HeaderBytes:]
	frame[0] = byte(header.Kind)
	frame[1] = byte(header.Status)
	le.PutUint16(frame[2:], 0)
	le.PutUint32(frame[4:], header.RequestID)
	le.PutUint32(frame[8:], uint32(len(meta)))
	le.PutUint32(frame[12:], uint32(header.DataBytes))
	le.PutUint32(frame[16:], uint32(ChecksumOf(meta)))
	le.PutUint32(frame[headerChecksumOffset:], uint32(ChecksumOf(frame[:headerChecksumOffset])))
}

// AppendError adds a whole frame that answers request with failure.
func AppendError(buffer []byte, request Header, failure *Error) []byte {
	start := len(buffer)
	buffer = BeginFrame(buffer)
	buffer = append(buffer, failure.Message[:min(len(failure.Message), MaxMetaBytes)]...)
	FinishFrame(buffer[start:], Header{
		Kind:      request.Kind,
		Status:    failure.Status,
		RequestID: request.RequestID,
	})
	return buffer
}

// ParseHeader decodes a header. After an error the rest of the connection has no meaning.
func ParseHeader(encoded *[HeaderBytes]byte) (Header, error) {
	checksum := Checksum(le.Uint32(encoded[headerChecksumOffset:]))
	if checksum != ChecksumOf(encoded[:headerChecksumOffset]) {
		return Header{}, corrupt("bad frame header checksum: damaged, or not the Shuttle protocol")
	}
	metaBytes := le.Uint32(encoded[8:])
	dataBytes := le.Uint32(encoded[12:])
	switch {
	case le.Uint16(encoded[2:]) != 0:
		return Header{}, malformed("the frame header's reserved bytes are not zero")
	case metaBytes > MaxMetaBytes:
		return Header{}, malformed("a frame has %d bytes of meta; the limit is %d", metaBytes, MaxMetaBytes)
	case dataBytes > MaxDataBytes:
		return Header{}, malformed("a frame has %d bytes of data; the limit is %d", dataBytes, MaxDataBytes)
	}
	return Header{
		Kind:         Kind(encoded[0]),
		Status:       Status(encoded[1]),
		RequestID:    le.Uint32(encoded[4:]),
		MetaBytes:    int(metaBytes),
		DataBytes:    int(dataBytes),
		metaChecksum: Checksum(le.Uint32(encoded[16:])),
	}, nil
}

// CheckMeta holds the frame's meta against the header's checksum.
func (h Header) CheckMeta(meta []byte) error {
	if ChecksumOf(meta) != h.metaChecksum {
		return corrupt("bad checksum on a frame's meta")
	}
	return nil
}
