package spill

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/colinmarc/hdfs/v2"
)

// namenodeError is an exception that the namenode answered with.
type namenodeError interface {
	error
	hdfs.Error
}

// credentialsError is a failure to log in. Repeating it could lock the account.
type credentialsError struct {
	error
}

// isFinal says whether another try would end the same way, as when the namenode has refused.
func isFinal(err error) bool {
	if _, answered := errors.AsType[namenodeError](err); answered {
		return !isNotReady(err)
	}
	if _, refused := errors.AsType[credentialsError](err); refused {
		return true
	}
	// The library turns the commonest refusals into these. A directory that is not empty is ErrExist.
	for _, final := range []error{fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, fs.ErrInvalid, fs.ErrClosed} {
		if errors.Is(err, final) {
			return true
		}
	}
	return false
}

// isNotReady says whether the namenode is starting, and asks to be called again.
func isNotReady(err error) bool {
	answer, answered := errors.AsType[namenodeError](err)
	return answered && answer.Exception() == "org.apache.hadoop.ipc.RetriableException"
}

// explain names the full URL, and adds the namenode's reason, which the library leaves out.
func (h *HDFS) explain(operation, name string, err error) error {
	if err == nil {
		return nil
	}
	if withPath, is := err.(*fs.PathError); is { //nolint:errorlint // Only an outermost path is redundant.
		err = withPath.Err
	}
	if answer, answered := errors.AsType[namenodeError](err); answered {
		reason, _, _ := strings.Cut(answer.Message(), "\n")
		err = fmt.Errorf("%w: %s", err, reason)
	}
	return &fs.PathError{Op: operation, Path: "hdfs://" + h.location.Host + h.path(name), Err: err}
}
