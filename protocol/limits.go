package protocol

import "time"

// Version is the protocol version that this package speaks.
const Version = 1

// The limits of PROTOCOL.md.
const (
	MaxMetaBytes       = 64 << 10
	MaxDataBytes       = 4 << 20
	MaxBatchBytes      = 1 << 20
	MaxPushBatches     = (MaxMetaBytes - PushHeaderBytes) / PushEntryBytes
	MaxFetchRanges     = (MaxMetaBytes - fetchHeaderBytes) / rangeBytes
	MaxLeaseRanges     = (MaxMetaBytes - 2 - MaxNameBytes) / shuffleRangeBytes
	MaxRunBatches      = 8192
	MaxRunChunks       = 8192
	MaxChunkBytes      = MaxBatchBytes + 2
	MaxPartitions      = 1 << 24
	MaxPendingRequests = 64
	MaxNameBytes       = 1024
	MaxHelloBytes      = 1024
	MaxDroppedRanges   = 65536
	MaxLivePartitions  = 32768
	MaxFollowedStreams = 1 << 20
	// LiveBatchCost is what a batch takes of its reader's credit, beyond its stored bytes.
	LiveBatchCost = 128

	HelloTimeout = 10 * time.Second
	FrameTimeout = time.Minute
	ReplyTimeout = 5 * time.Minute
	// MaxBusyDelay is the longest that a worker holds back a BUSY reply.
	MaxBusyDelay = time.Second
	// MaxLiveDelay is the longest that it holds back the reply to a Watch or a Tail.
	MaxLiveDelay = time.Second
)
