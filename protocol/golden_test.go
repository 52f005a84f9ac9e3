package protocol

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

type hexBytes []byte

func (h *hexBytes) UnmarshalText(text []byte) (err error) {
	*h, err = hex.DecodeString(string(text))
	return err
}

// golden is testdata/frames.json, which the JVM client's tests read too.
type golden struct {
	Token, Application        hexBytes
	Shuffle, Attempt, Segment uint64
	Map                       uint32
	Batches                   []struct {
		Partition, Sequence, Records uint32
		Flags                        Flags
		Raw, Payload                 hexBytes
		Checksum                     Checksum
	}
	Frames map[string]goldenFrame
}

type goldenFrame struct {
	Hex                                            hexBytes
	RequestID, Window, Milliseconds                uint32
	FirstPartition, EndPartition, FirstMap, EndMap uint32
	Load                                           uint32
	Shared                                         bool
	Oversized                                      []uint32
	Locations                                      []Location
	WorkerID, StartID, Cursor                      uint64
	Name, Message                                  string
	Status                                         Status
	Dropped                                        [][2]uint64
	Runs                                           [][]int
	Ranges                                         []struct{ Run, Offset, Bytes uint32 }
}

func readGolden(t testing.TB) golden {
	text, err := os.ReadFile("testdata/frames.json")
	require.NoError(t, err)
	var g golden
	require.NoError(t, json.Unmarshal(text, &g))
	return g
}

func (g golden) seed() Checksum {
	return Scope{Application: ApplicationID(g.Application), Shuffle: g.Shuffle}.Seed()
}

func (g golden) sealed() (batches []Batch, data []byte) {
	codec := Codec{Seed: g.seed()}
	for _, given := range g.Batches {
		batch := Batch{
			Attempt: g.Attempt, Map: g.Map, Partition: given.Partition,
			Sequence: given.Sequence, Records: given.Records, Flags: given.Flags,
		}
		codec.Seal(&batch, given.Payload, len(given.Raw))
		batches = append(batches, batch)
		data = append(data, given.Payload...)
	}
	return batches, data
}

// holds requires that the frame encodes to the golden bytes, and that those decode to it.
func (f goldenFrame) holds(t *testing.T, kind Kind, meta, data []byte) {
	frame := append(BeginFrame(nil), meta...)
	FinishFrame(frame, Header{Kind: kind, RequestID: f.RequestID, DataBytes: len(data)})
	require.Equal(t, []byte(f.Hex), append(frame, data...))
	header, err := ParseHeader((*[HeaderBytes]byte)(f.Hex))
	require.NoError(t, err)
	require.Equal(t, Header{kind, StatusOK, f.RequestID, len(meta), len(data), ChecksumOf(meta)}, header)
	require.NoError(t, header.CheckMeta(meta))
}

func parsed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestGoldenHello(t *testing.T) {
	g := readGolden(t)
	token := Token(g.Token)
	require.Equal(t, ApplicationID(g.Application), token.Application())
	g.Frames["hello"].holds(t, KindHello, Hello{Token: token}.Append(nil), nil)
	require.Equal(t, Hello{Token: token}, parsed(ParseHello(Hello{Token: token}.Append(nil))))

	reply := g.Frames["helloReply"]
	welcome := Welcome{reply.Window, reply.StartID, reply.WorkerID, "hdfs://namenode/shuttle/" + token.Directory()}
	reply.holds(t, KindHello, welcome.Append(nil), nil)
	require.Equal(t, welcome, parsed(ParseWelcome(welcome.Append(nil))))
}

func TestGoldenLease(t *testing.T) {
	g := readGolden(t)
	request, reply := g.Frames["lease"], g.Frames["leaseReply"]
	lease := Lease{Name: request.Name}
	for _, dropped := range request.Dropped {
		lease.Dropped = append(lease.Dropped, ShuffleRange{dropped[0], dropped[1]})
	}
	request.holds(t, KindLease, lease.Append(nil), nil)
	require.Equal(t, lease, parsed(ParseLease(lease.Append(nil))))

	grant := Grant{Length: time.Duration(reply.Milliseconds) * time.Millisecond, Load: reply.Load}
	reply.holds(t, KindLease, grant.Append(nil), nil)
	require.Equal(t, grant, parsed(ParseGrant(grant.Append(nil))))
}

func TestGoldenPush(t *testing.T) {
	g := readGolden(t)
	batches, data := g.sealed()
	meta := PushHeader{Shuffle: g.Shuffle, Attempt: g.Attempt, Map: g.Map}.Append(nil)
	for index := range batches {
		require.Equal(t, g.Batches[index].Checksum, batches[index].Checksum)
		meta = AppendPushEntry(meta, &batches[index])
	}
	g.Frames["push"].holds(t, KindPush, meta, data)
	push := parsed(ParsePush(meta, len(data)))
	require.Equal(t, len(batches), push.Len())
	for index, batch := range batches {
		require.Equal(t, batch, push.Batch(index))
	}
	raw := make([]byte, len(g.Batches[1].Raw))
	require.NoError(t, Decompress(raw, g.Batches[1].Payload))
	require.Equal(t, []byte(g.Batches[1].Raw), raw)

	reply := g.Frames["pushReply"]
	acknowledgement := Acknowledgement{WindowBytes: reply.Window, Oversized: reply.Oversized}
	reply.holds(t, KindPush, acknowledgement.Append(nil), nil)
	require.Equal(t, acknowledgement, parsed(ParseAcknowledgement(acknowledgement.Append(nil), nil)))
}

func TestGoldenErrors(t *testing.T) {
	for name, kind := range map[string]Kind{"busyReply": KindPush, "goodbye": KindGoodbye} {
		frame := readGolden(t).Frames[name]
		encoded := AppendError(nil, Header{Kind: kind, RequestID: frame.RequestID}, &Error{frame.Status, frame.Message})
		require.Equal(t, []byte(frame.Hex), encoded)
	}
}

func TestGoldenList(t *testing.T) {
	g := readGolden(t)
	request, reply := g.Frames["list"], g.Frames["listReply"]
	list := List{
		g.Shuffle, request.FirstPartition, request.EndPartition, request.FirstMap, request.EndMap,
		request.Cursor, request.Shared,
	}
	request.holds(t, KindList, list.Append(nil), nil)
	require.Equal(t, list, parsed(ParseList(list.Append(nil))))

	batches, _ := g.sealed()
	var data []byte
	for number, members := range reply.Runs {
		run, start := RunID{Segment: g.Segment, Number: uint32(number)}, len(data)
		data = AppendTable(data, g.seed(), run, batches[members[0]:][:len(members)], nil)
		table := parsed(ParseTable(data[start:], g.seed()))
		require.Equal(t, run, table.Run())
		require.Equal(t, len(members), table.Len())
		for index, member := range members {
			require.Equal(t, batches[member], table.Batch(index))
		}
	}
	listing := Listing{Cursor: reply.Cursor, Locations: reply.Locations}
	reply.holds(t, KindList, listing.Append(nil), data)
	require.Equal(t, listing, parsed(ParseListing(listing.Append(nil))))
}

func TestGoldenFetch(t *testing.T) {
	g := readGolden(t)
	fetch := Fetch{Shuffle: g.Shuffle}
	for _, given := range g.Frames["fetch"].Ranges {
		fetch.Ranges = append(fetch.Ranges, Range{RunID{g.Segment, given.Run}, uint64(given.Offset), given.Bytes})
	}
	g.Frames["fetch"].holds(t, KindFetch, fetch.Append(nil), nil)
	require.Equal(t, fetch, parsed(ParseFetch(fetch.Append(nil), nil)))
	g.Frames["fetchReply"].holds(t, KindFetch, nil, slices.Concat(g.Batches[0].Payload, g.Batches[1].Payload))
}

func TestGoldenSortedRun(t *testing.T) {
	var g struct {
		Application, Table            hexBytes
		Shuffle, Segment              uint64
		Partition, Run, PushRequestID uint32
		Batches                       []struct {
			Batch
			Raw, Push hexBytes
		}
		Chunks []struct {
			Chunk
			Raw, Payload hexBytes
		}
	}
	require.NoError(t, json.Unmarshal(parsed(os.ReadFile("testdata/sorted.json")), &g))
	codec := Codec{Seed: Scope{Application: ApplicationID(g.Application), Shuffle: g.Shuffle}.Seed()}
	table := parsed(ParseTable(g.Table, codec.Seed))
	var batches []Batch
	for index, given := range g.Batches {
		batch := given.Batch
		batch.Partition = g.Partition
		codec.Seal(&batch, given.Raw, len(given.Raw))
		meta := AppendPushEntry(PushHeader{g.Shuffle, batch.Attempt, batch.Map}.Append(nil), &batch)
		goldenFrame{Hex: given.Push, RequestID: g.PushRequestID}.holds(t, KindPush, meta, given.Raw)
		require.Equal(t, batch, table.Batch(index))
		batches = append(batches, batch)
	}
	var chunks []Chunk
	for index, given := range g.Chunks {
		chunk := given.Chunk
		chunk.StoredBytes, chunk.RawBytes = uint32(len(given.Payload)), uint32(len(given.Raw))
		require.Equal(t, ChecksumOf(given.Payload), chunk.Checksum)
		require.Equal(t, chunk, table.Chunk(index))
		chunks = append(chunks, chunk)
	}
	require.Equal(t, []byte(g.Table), AppendTable(nil, codec.Seed, RunID{g.Segment, g.Run}, batches, chunks))
}
