package sortengine

const (
	// MaxBatchBytes bounds one batch that is added to a Sorter.
	MaxBatchBytes = 1 << 20
	// MaxBatches bounds the batches in one block.
	MaxBatches = 8192
	// MaxBlockBytes bounds the raw bytes in one block.
	MaxBlockBytes = 1 << 30
	// BatchIndexBytes is what a chunk adds to each record.
	BatchIndexBytes = 2
	// MaxChunkBytes is the size of a chunk that holds the largest sortable record.
	MaxChunkBytes = BatchIndexBytes + MaxBatchBytes

	// maxLength bounds a key or a value, so that its length fits a Java int.
	maxLength = 1<<31 - 1
	// minRecordBytes is the size of a record with an empty key and value.
	minRecordBytes = 2
)
