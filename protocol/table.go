package protocol

import "fmt"

const (
	tableHeaderBytes = 28
	tableEntryBytes  = 12 + descriptionBytes
	chunkEntryBytes  = 20
)

// RunID names a run at its worker.
type RunID struct {
	Segment uint64
	Number  uint32
}

func (id RunID) String() string {
	return fmt.Sprintf("run %d of segment %016x", id.Number, id.Segment)
}

// Chunk describes a piece of a sorted run.
type Chunk struct {
	StoredBytes, RawBytes, Records uint32
	// LowestBatch and HighestBatch bound the batches that the chunk's records came from.
	LowestBatch, HighestBatch uint16
	Checksum                  Checksum
}

// TableBytes is the size of the table of a run with so many batches and chunks.
func TableBytes(batches, chunks int) int {
	return tableHeaderBytes + batches*tableEntryBytes + chunks*chunkEntryBytes
}

// AppendTable adds the table of a run, whose batches share one partition. A raw run has no chunks.
// Seed is the shuffle's [Scope.Seed].
func AppendTable(buffer []byte, seed Checksum, run RunID, batches []Batch, chunks []Chunk) []byte {
	start := len(buffer)
	buffer = le.AppendUint32(buffer, 0)
	buffer = le.AppendUint32(buffer, batches[0].Partition)
	buffer = le.AppendUint64(buffer, run.Segment)
	buffer = le.AppendUint32(buffer, run.Number)
	buffer = le.AppendUint32(buffer, uint32(len(batches)))
	buffer = le.AppendUint32(buffer, uint32(len(chunks)))
	for index := range batches {
		batch := &batches[index]
		buffer = le.AppendUint64(buffer, batch.Attempt)
		buffer = le.AppendUint32(buffer, batch.Map)
		buffer = batch.appendDescription(buffer)
	}
	for _, chunk := range chunks {
		buffer = le.AppendUint32(buffer, chunk.StoredBytes)
		buffer = le.AppendUint32(buffer, chunk.RawBytes)
		buffer = le.AppendUint32(buffer, chunk.Records)
		buffer = le.AppendUint16(buffer, chunk.LowestBatch)
		buffer = le.AppendUint16(buffer, chunk.HighestBatch)
		buffer = le.AppendUint32(buffer, uint32(chunk.Checksum))
	}
	le.PutUint32(buffer[start:], uint32(seed.Add(buffer[start+4:])))
	return buffer
}

// Table is a run's table that has passed [ParseTable]. The run's payloads start at its length.
type Table []byte

// ParseTable checks the table at the start of data. The next one starts at the result's length.
func ParseTable(data []byte, seed Checksum) (Table, error) {
	if len(data) < tableHeaderBytes {
		return nil, corrupt("a run's table is cut short")
	}
	batches, chunks := Table(data).Len(), Table(data).Chunks()
	if batches == 0 || batches > MaxRunBatches || chunks > MaxRunChunks || TableBytes(batches, chunks) > len(data) {
		return nil, corrupt("a run's table claims %d batches and %d chunks in %d bytes", batches, chunks, len(data))
	}
	table := Table(data[:TableBytes(batches, chunks)])
	if seed.Add(table[4:]) != Checksum(le.Uint32(table)) {
		return nil, corrupt("bad checksum on a run's table")
	}
	for index := range table.Len() {
		batch := table.Batch(index)
		if err := batch.check(); err != nil {
			return nil, err
		}
	}
	for index := range chunks {
		chunk := table.Chunk(index)
		if chunk.RawBytes > MaxChunkBytes || chunk.StoredBytes > chunk.RawBytes ||
			chunk.LowestBatch > chunk.HighestBatch || int(chunk.HighestBatch) >= batches {
			return nil, malformed("chunk %d of %s is past a limit: %+v", index, table.Run(), chunk)
		}
	}
	return table, nil
}

// Run names the table's run.
func (t Table) Run() RunID {
	return RunID{Segment: le.Uint64(t[8:]), Number: le.Uint32(t[16:])}
}

// Len is the number of batches.
func (t Table) Len() int {
	return int(le.Uint32(t[20:]))
}

// Batch decodes one entry.
func (t Table) Batch(index int) Batch {
	entry := t[TableBytes(index, 0):]
	batch := Batch{Attempt: le.Uint64(entry), Map: le.Uint32(entry[8:]), Partition: le.Uint32(t[4:])}
	batch.parseDescription(entry[12:])
	return batch
}

// Chunks is the number of chunks, which is 0 for a raw run.
func (t Table) Chunks() int {
	return int(le.Uint32(t[24:]))
}

// Chunk decodes one chunk entry.
func (t Table) Chunk(index int) Chunk {
	entry := t[TableBytes(t.Len(), index):]
	return Chunk{
		StoredBytes:  le.Uint32(entry),
		RawBytes:     le.Uint32(entry[4:]),
		Records:      le.Uint32(entry[8:]),
		LowestBatch:  le.Uint16(entry[12:]),
		HighestBatch: le.Uint16(entry[14:]),
		Checksum:     Checksum(le.Uint32(entry[16:])),
	}
}
