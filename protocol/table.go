package protocol

import "fmt"

const (
	tableHeaderBytes = 28
	tableEntryBytes  = 12 + descriptionBytes
)

// RunID names a run at its worker.
type RunID struct {
	Segment uint64
	Number  uint32
}

func (id RunID) String() string {
	return fmt.Sprintf("run %d of segment %016x", id.Number, id.Segment)
}

// TableBytes is the size of the table of a run with so many batches.
func TableBytes(batches int) int {
	return tableHeaderBytes + batches*tableEntryBytes
}

// AppendTable adds the table of a run, whose batches share one partition. Seed is the shuffle's
// [Scope.Seed].
func AppendTable(buffer []byte, seed Checksum, run RunID, batches []Batch) []byte {
	start := len(buffer)
	buffer = le.AppendUint32(buffer, 0)
	buffer = le.AppendUint32(buffer, batches[0].Partition)
	buffer = le.AppendUint64(buffer, run.Segment)
	buffer = le.AppendUint32(buffer, run.Number)
	buffer = le.AppendUint32(buffer, uint32(len(batches)))
	buffer = le.AppendUint32(buffer, 0)
	for index := range batches {
		batch := &batches[index]
		buffer = le.AppendUint64(buffer, batch.Attempt)
		buffer = le.AppendUint32(buffer, batch.Map)
		buffer = batch.appendDescription(buffer)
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
	batches := le.Uint32(data[20:])
	if batches == 0 || batches > MaxRunBatches || TableBytes(int(batches)) > len(data) {
		return nil, corrupt("a run's table claims %d batches in %d bytes", batches, len(data))
	}
	table := Table(data[:TableBytes(int(batches))])
	if seed.Add(table[4:]) != Checksum(le.Uint32(table)) {
		return nil, corrupt("bad checksum on a run's table")
	}
	for index := range table.Len() {
		batch := table.Batch(index)
		if err := batch.check(); err != nil {
			return nil, err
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
	entry := t[TableBytes(index):]
	batch := Batch{Attempt: le.Uint64(entry), Map: le.Uint32(entry[8:]), Partition: le.Uint32(t[4:])}
	batch.parseDescription(entry[12:])
	return batch
}
