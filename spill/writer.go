package spill

import (
	"crypto/cipher"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"

	"github.com/shuttle-rss/shuttle/protocol"
)

// Writer writes the runs of one spill file, in the order of their partitions.
type Writer struct {
	output  io.Writer
	offset  int64
	entries []Entry
}

// BeginRun announces a run. Exactly its bytes must be written next.
func (w *Writer) BeginRun(run Run) {
	w.checkRunEnded()
	w.entries = append(w.entries, Entry{Run: run, Offset: w.offset})
}

func (w *Writer) checkRunEnded() {
	if count := len(w.entries); count > 0 {
		if last := w.entries[count-1]; last.Offset+int64(last.Bytes) != w.offset {
			panic("spill: a run's bytes differ from its announced size")
		}
	}
}

func (w *Writer) Write(bytes []byte) (int, error) {
	written, err := w.output.Write(bytes)
	w.offset += int64(written)
	return written, err
}

// WriteFile makes the local spill file of a segment, with the runs that fill writes. It gathers small
// writes in buffer. After an error no file is left.
func WriteFile(
	fileSystem FileSystem, scope protocol.Scope, segment uint64, buffer []byte, fill func(*Writer) error,
) (*File, error) {
	return create(fileSystem, &File{Scope: scope, Segment: segment}, buffer, fill)
}

func create(fileSystem FileSystem, file *File, buffer []byte, fill func(*Writer) error) (*File, error) {
	temporaryName := file.stem() + temporarySuffix
	if file.sharedPrefix != "" {
		// A try that hangs may wake up and rename its file while a later one is still writing.
		temporaryName = fmt.Sprintf("%s.%016x%s", file.stem(), rand.Uint64(), temporarySuffix)
	}
	output, err := fileSystem.Create(temporaryName)
	if err == nil {
		buffered := &bufferedWriter{output: output, buffer: buffer[:0]}
		if file.cipher != nil {
			buffered.encryption = file.cipher.streamAt(0)
		}
		err = errors.Join(file.write(buffered, fill), output.Close())
	}
	if err == nil {
		err = fileSystem.Rename(temporaryName, file.Name())
	}
	if err != nil {
		// If this fails too, the file goes with the next scan, or its shuffle.
		_ = fileSystem.Remove(temporaryName)
		return nil, err
	}
	return file, nil
}

func (f *File) write(output *bufferedWriter, fill func(*Writer) error) error {
	writer := &Writer{output: output}
	if err := fill(writer); err != nil {
		return err
	}
	writer.checkRunEnded()
	f.Runs = len(writer.entries)
	f.directoryOffset = writer.offset
	var scratch Scratch
	for number, entry := range writer.entries {
		f.lastPartition = entry.Partition
		if _, err := output.Write(f.encodeEntry(&scratch, number, entry)); err != nil {
			return err
		}
	}
	if _, err := output.Write(f.encodeTrailer()); err != nil {
		return err
	}
	return output.flush()
}

// bufferedWriter is a bufio.Writer whose buffer is the caller's, and so inside the memory budget.
type bufferedWriter struct {
	output io.Writer
	buffer []byte
	// encryption is nil for a local file.
	encryption cipher.Stream
}

func (b *bufferedWriter) Write(bytes []byte) (int, error) {
	for done := 0; done < len(bytes); {
		if len(b.buffer) == cap(b.buffer) {
			if err := b.flush(); err != nil {
				return done, err
			}
		}
		fitting := min(len(bytes)-done, cap(b.buffer)-len(b.buffer))
		b.buffer = append(b.buffer, bytes[done:done+fitting]...)
		done += fitting
	}
	return len(bytes), nil
}

func (b *bufferedWriter) flush() error {
	if b.encryption != nil {
		b.encryption.XORKeyStream(b.buffer, b.buffer)
	}
	written, err := b.output.Write(b.buffer)
	if err == nil && written < len(b.buffer) {
		err = io.ErrShortWrite
	}
	b.buffer = b.buffer[:0]
	return err
}
