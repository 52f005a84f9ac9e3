package protocol

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryFlippedBitOfAPushOrATableIsNoticed(t *testing.T) {
	g := readGolden(t)
	accept := func(frame []byte) error {
		header, err := ParseHeader((*[HeaderBytes]byte)(frame))
		if err != nil {
			return err
		}
		meta, data := frame[HeaderBytes:][:header.MetaBytes], frame[HeaderBytes+header.MetaBytes:]
		if err := header.CheckMeta(meta); err != nil {
			return err
		}
		for header.Kind == KindList && len(data) > 0 {
			table, err := ParseTable(data, g.seed())
			if err != nil {
				return err
			}
			data = data[len(table):]
		}
		for index := 0; len(data) > 0; index++ {
			batch := Push(meta).Batch(index)
			if err := (&Codec{Seed: g.seed()}).Verify(&batch, data[:batch.StoredBytes]); err != nil {
				return err
			}
			data = data[batch.StoredBytes:]
		}
		return nil
	}
	for _, name := range []string{"push", "listReply"} {
		frame := g.Frames[name].Hex
		require.NoError(t, accept(frame))
		for bit := range 8 * len(frame) {
			flipped := slices.Clone(frame)
			flipped[bit/8] ^= 1 << (bit % 8)
			require.Equal(t, RetryHere, RemedyFor(accept(flipped)), "%s, bit %d", name, bit)
		}
	}
}

func TestAChecksumCoversTheBatchsIdentity(t *testing.T) {
	scope, payload := Scope{Shuffle: 1}, []byte("payload")
	var sealed Batch
	(&Codec{Seed: scope.Seed()}).Seal(&sealed, payload, len(payload))
	for name, change := range map[string]func(*Scope, *Batch){
		"application": func(s *Scope, _ *Batch) { s.Application[0]++ },
		"shuffle":     func(s *Scope, _ *Batch) { s.Shuffle++ },
		"attempt":     func(_ *Scope, b *Batch) { b.Attempt += 1 << 40 },
		"map":         func(_ *Scope, b *Batch) { b.Map++ },
		"partition":   func(_ *Scope, b *Batch) { b.Partition++ },
		"sequence":    func(_ *Scope, b *Batch) { b.Sequence++ },
		"records":     func(_ *Scope, b *Batch) { b.Records++ },
		"raw bytes":   func(_ *Scope, b *Batch) { b.RawBytes++ },
		"flags":       func(_ *Scope, b *Batch) { b.Flags = FlagLast },
	} {
		scope, batch := scope, sealed
		change(&scope, &batch)
		require.Error(t, (&Codec{Seed: scope.Seed()}).Verify(&batch, payload), name)
	}
}

func TestPushesPastALimitAreRefusedByName(t *testing.T) {
	for problem, batch := range map[string]Batch{
		"16777216 partitions":  {Partition: MaxPartitions},
		"the limit is 1048576": {RawBytes: MaxBatchBytes + 1},
		"stores 2 bytes for 1": {StoredBytes: 2, RawBytes: 1},
		"flags 0x3":            {Flags: FlagLast | FlagContinued},
		"flags 0x80":           {Flags: 0x80},
		"describes 5 bytes":    {StoredBytes: 5, RawBytes: 5},
	} {
		_, err := ParsePush(AppendPushEntry(PushHeader{}.Append(nil), &batch), 0)
		require.ErrorContains(t, err, problem)
		require.Equal(t, CallersMistake, RemedyFor(err))
	}
}

func TestCompressionRoundTripsAndALyingLengthIsRefused(t *testing.T) {
	var codec Codec
	raw := bytes.Repeat([]byte("shuttle "), 1000)
	payload := codec.Compress(make([]byte, len(raw)), raw)
	require.Less(t, len(payload), len(raw)/10)
	restored := make([]byte, len(raw)+1)
	require.NoError(t, Decompress(restored[:len(raw)], payload))
	require.Equal(t, raw, restored[:len(raw)])
	require.ErrorContains(t, Decompress(restored, payload), "declared 8001 bytes")
	require.ErrorContains(t, Decompress(restored[:len(raw)-1], payload), "declared 7999 bytes")
	for _, length := range []int{0, 1, 20, 5000} {
		require.Nil(t, codec.Compress(make([]byte, length), randomBytes(length)))
	}
}

func TestUnknownStatusesAreFailures(t *testing.T) {
	require.Equal(t, TryNextWorker, RemedyFor(&Error{Status: 200}))
	require.Equal(t, TryNextWorker, RemedyFor(errors.New("connection reset")))
	require.Equal(t, CopyLost, RemedyFor(fmt.Errorf("wrapped: %w", &Error{Status: StatusMissing})))
}

func TestATokenNeverPrints(t *testing.T) {
	require.Equal(t, "[secret] [secret]", fmt.Sprintf("%v %s", NewToken(), NewToken()))
}

func TestShuffleSetMatchesAPlainSet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, base := range slices.Repeat([]uint64{0, math.MaxUint64 - 39}, 100) {
		var set ShuffleSet
		plain := map[uint64]bool{}
		for range random.IntN(12) {
			first := random.Uint64N(40)
			last := min(39, first+random.Uint64N(4))
			set = set.With(ShuffleRange{base + first, base + last})
			for member := first; member <= last; member++ {
				plain[member] = true
			}
		}
		starts := 0
		for member := range uint64(40) {
			require.Equal(t, plain[member], set.Contains(base+member))
			if plain[member] && !plain[member-1] {
				starts++
			}
		}
		require.Len(t, set, starts)
	}
}

func TestAddressesAsPeopleTypeThem(t *testing.T) {
	for text, wanted := range map[string]string{
		"127.0.0.1:7000":    "tcp 127.0.0.1:7000",
		"LocalHost:1":       "tcp localhost:1",
		"worker-1":          "tcp worker-1:7460",
		"::1":               "tcp [::1]:7460",
		"[::1]":             "tcp [::1]:7460",
		"[::1]:9":           "tcp [::1]:9",
		"unix:/run/s.sock":  "unix /run/s.sock",
		"UNIX:///run/S.ock": "unix /run/S.ock",
	} {
		network, address, err := ParseAddress(" " + text + "\r\n")
		require.NoError(t, err)
		require.Equal(t, wanted, network+" "+address)
	}
	for _, text := range []string{"", "host:", "host:http", "host:70000", "a b:1", "tcp://host:1", "a:1;b:2"} {
		_, _, err := ParseAddress(text)
		require.ErrorContains(t, err, "is not an address", text)
	}
}

// FuzzParsers gives the same bytes to every parser. What one accepts must encode to those bytes again.
func FuzzParsers(f *testing.F) {
	g := readGolden(f)
	for _, frame := range g.Frames {
		header := parsed(ParseHeader((*[HeaderBytes]byte)(frame.Hex)))
		f.Add([]byte(frame.Hex), 0)
		f.Add([]byte(frame.Hex[HeaderBytes:][:header.MetaBytes]), header.DataBytes)
		f.Add([]byte(frame.Hex[HeaderBytes+header.MetaBytes:]), 40)
	}
	f.Fuzz(func(t *testing.T, input []byte, length int) {
		if len(input) >= HeaderBytes {
			_, _ = ParseHeader((*[HeaderBytes]byte)(input))
		}
		_, _ = ParseHello(input)
		_, _ = ParseWelcome(input)
		_, _ = ParseGrant(input)
		_, _ = ParseAcknowledgement(input, nil)
		_, _ = ParseListing(input)
		_, _, _ = ParseAddress(string(input))
		_ = Decompress(make([]byte, uint16(length)), input)
		if lease, err := ParseLease(input); err == nil {
			require.Equal(t, input, lease.Append(nil))
		}
		_, _ = ParseChallenge(input)
		if secret, err := ParseSecret(input); err == nil {
			require.True(t, secret.IsSet())
		}
		if id, err := ParseWatch(input); err == nil {
			require.Equal(t, input, id.Append(nil))
		}
		if open, err := ParseOpen(input); err == nil {
			require.Equal(t, input, open.Append(nil))
		}
		if orders, err := ParseTail(input, nil); err == nil && len(orders) > 0 {
			require.Equal(t, input[:orderBytes], orders[0].Append(nil))
		}
		if list, err := ParseList(input); err == nil {
			require.Equal(t, input, list.Append(nil))
		}
		if fetch, err := ParseFetch(input, nil); err == nil {
			require.Equal(t, input, fetch.Append(nil))
		}
		if push, err := ParsePush(input, length); err == nil {
			require.LessOrEqual(t, push.Batch(push.Len()-1).StoredBytes, uint32(MaxBatchBytes))
		}
	})
}

// FuzzTable mends the checksum, so that the fuzzer gets past it.
func FuzzTable(f *testing.F) {
	batches, _ := readGolden(f).sealed()
	f.Add(AppendTable(nil, 0, RunID{}, batches[:2], nil))
	f.Add(AppendTable(nil, 0, RunID{}, batches[:2], []Chunk{{StoredBytes: 1, RawBytes: 2, HighestBatch: 1}}))
	f.Fuzz(func(t *testing.T, input []byte) {
		if len(input) > 4 {
			input = slices.Clone(input)
			le.PutUint32(input, uint32(ChecksumOf(input[4:])))
		}
		if table, err := ParseTable(input, 0); err == nil {
			require.LessOrEqual(t, table.Batch(table.Len()-1).RawBytes, uint32(MaxBatchBytes))
			for index := range table.Chunks() {
				require.Less(t, int(table.Chunk(index).HighestBatch), table.Len())
			}
		}
	})
}
