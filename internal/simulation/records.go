package simulation

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"

	client "github.com/shuttle-rss/shuttle/clients/go"
)

const noiseBytes = 8 << 20

// noise is random in its first half, and repeats in its second, so that some batches shrink.
var noise = sync.OnceValue(func() []byte {
	content := make([]byte, noiseBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content[:noiseBytes/2])
	for offset := noiseBytes / 2; offset < noiseBytes; offset += 64 {
		copy(content[offset:], content[offset/4096:][:64])
	}
	return content
})

func someNoise(random *rand.Rand, length int, shrinks bool) []byte {
	offset := random.IntN(noiseBytes/2 - length)
	if shrinks {
		offset += noiseBytes / 2
	}
	return noise()[offset:][:length]
}

type record struct {
	key, value []byte
}

// output is what one attempt writes to each partition. No two attempts write the same.
type output struct {
	partitions map[uint32][]record
	streams    []client.Stream
}

// A keyed record's value starts with a label, by which a reader finds the original.
const labelBytes = 12

func appendLabel(buffer []byte, stream client.Stream, index int) []byte {
	buffer = binary.BigEndian.AppendUint32(buffer, uint32(stream.Attempt.ID))
	buffer = binary.BigEndian.AppendUint32(buffer, stream.Partition)
	return binary.BigEndian.AppendUint32(buffer, uint32(index))
}

// errWrongAnswer marks what no fault may cause.
var errWrongAnswer = errors.New("wrong answer")

func wrong(format string, arguments ...any) error {
	return fmt.Errorf("%w: %s", errWrongAnswer, fmt.Sprintf(format, arguments...))
}

// expectation is what a read must return.
type expectation map[client.Stream][]record

// checkPlain calls pause after each batch.
func (e expectation) checkPlain(reader *client.Reader, pause func()) error {
	rests := make(map[client.Stream]*plainStream, len(e))
	for stream, records := range e {
		rests[stream] = &plainStream{records: records, uncounted: len(records)}
	}
	for previous := (client.Batch{}); ; pause() {
		batch, err := reader.Next()
		if err == io.EOF {
			break
		}
		if err != nil {
			return err
		}
		rest := rests[batch.Stream]
		if rest == nil || (previous.Continued && previous.Stream != batch.Stream) || !rest.consume(batch) {
			return wrong("a batch of %v is not the next of an expected stream", batch.Stream)
		}
		previous = batch
	}
	for stream, rest := range rests {
		if len(rest.records) > 0 || rest.uncounted != 0 {
			return wrong("%v lacks %d records", stream, len(rest.records))
		}
	}
	return nil
}

// plainStream is what is still to come of a stream.
type plainStream struct {
	records           []record
	offset, uncounted int
}

func (s *plainStream) consume(batch client.Batch) bool {
	s.uncounted -= batch.Records
	data := batch.Data
	for len(s.records) > 0 {
		wanted := s.records[0].value[s.offset:]
		length := min(len(wanted), len(data))
		if !bytes.Equal(wanted[:length], data[:length]) {
			return false
		}
		if data, s.offset = data[length:], s.offset+length; length < len(wanted) {
			break
		}
		s.records, s.offset = s.records[1:], 0
	}
	return len(data) == 0
}

// checkSorted calls pause after each record.
func (e expectation) checkSorted(reader *client.SortedReader, pause func()) error {
	unread := make(map[[labelBytes]byte]record)
	var label [labelBytes]byte
	for stream, records := range e {
		for index, record := range records {
			appendLabel(label[:0], stream, index)
			unread[label] = record
		}
	}
	for previous := (record{}); ; pause() {
		key, value, err := reader.Next()
		switch {
		case err == io.EOF && len(unread) > 0:
			return wrong("%d records are missing", len(unread))
		case err == io.EOF:
			return nil
		case err != nil:
			return err
		}
		rest := value[copy(label[:], value):]
		wanted, found := unread[label]
		if !found || !bytes.Equal(key, wanted.key) || !bytes.Equal(rest, wanted.value) {
			return wrong("record %x is doubled, altered or a loser's", label)
		}
		if bytes.Compare(previous.key, key) > 0 {
			return wrong("record %x is out of order", label)
		}
		delete(unread, label)
		previous = wanted
	}
}
