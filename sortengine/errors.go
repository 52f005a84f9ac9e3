package sortengine

import "errors"

// Errors wrap one of these, with the particulars in their text.
var (
	// ErrMalformed means that bytes do not parse as records.
	ErrMalformed = errors.New("malformed record")
	// ErrRecordCount means that a batch does not hold the records declared for it.
	ErrRecordCount = errors.New("wrong record count")
	// ErrLimit means that a size is negative, past a limit, or too large for the scratch.
	ErrLimit = errors.New("size out of range")
	// ErrOrder means that a key is lower than the one before it.
	ErrOrder = errors.New("records out of order")
)
