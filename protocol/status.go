package protocol

import (
	"errors"
	"fmt"
)

// Status is the outcome of a request.
type Status uint8

// The statuses of PROTOCOL.md.
const (
	StatusOK Status = iota
	StatusBusy
	StatusCorrupt
	StatusFull
	StatusOverloaded
	StatusMissing
	StatusDropped
	StatusMalformed
	StatusVersion
	StatusDraining
	StatusDenied
	StatusQuota
)

// Remedy says what a client does about a failure.
type Remedy uint8

// The four remedies.
const (
	// TryNextWorker is also the remedy for network errors and unknown statuses.
	TryNextWorker Remedy = iota
	RetryHere
	CopyLost
	CallersMistake
)

var statuses = map[Status]struct {
	name   string
	remedy Remedy
}{
	StatusOK:         {name: "OK"},
	StatusBusy:       {"BUSY", RetryHere},
	StatusCorrupt:    {"CORRUPT", RetryHere},
	StatusFull:       {"FULL", TryNextWorker},
	StatusOverloaded: {"OVERLOADED", TryNextWorker},
	StatusMissing:    {"MISSING", CopyLost},
	StatusDropped:    {"DROPPED", CallersMistake},
	StatusMalformed:  {"MALFORMED", CallersMistake},
	StatusVersion:    {"VERSION", CallersMistake},
	StatusDraining:   {"DRAINING", TryNextWorker},
	StatusDenied:     {"DENIED", CallersMistake},
	StatusQuota:      {"QUOTA", CallersMistake},
}

func (s Status) String() string {
	if known, ok := statuses[s]; ok {
		return known.name
	}
	return fmt.Sprintf("status %d", uint8(s))
}

// Error is a failure with a status, as it travels in a reply.
type Error struct {
	Status  Status
	Message string
}

// Errorf makes an [*Error].
func Errorf(status Status, format string, arguments ...any) *Error {
	return &Error{Status: status, Message: fmt.Sprintf(format, arguments...)}
}

func (e *Error) Error() string {
	return e.Status.String() + ": " + e.Message
}

// RemedyFor classifies any error that came of talking to a worker.
func RemedyFor(err error) Remedy {
	if failure, ok := errors.AsType[*Error](err); ok {
		return statuses[failure.Status].remedy
	}
	return TryNextWorker
}

func malformed(format string, arguments ...any) error {
	return Errorf(StatusMalformed, format, arguments...)
}

func corrupt(format string, arguments ...any) error {
	return Errorf(StatusCorrupt, format, arguments...)
}
