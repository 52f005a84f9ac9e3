package spill

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/shuttle-rss/shuttle/internal/hdfstest"
	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	benchFileBytes = 64 << 20
	warmUpRounds   = 2
)

// BenchmarkSpill compares spilling with the plainest way to write the same bytes. Nothing is synced,
// on either side. Run it with -benchtime 9x for nine rounds.
func BenchmarkSpill(b *testing.B) {
	content := randomContent(1, benchFileBytes)
	b.Run("local", func(b *testing.B) { benchmarkLocal(b, content) })
	b.Run("hdfs", func(b *testing.B) {
		cluster := hdfstest.Start(b, hdfstest.Options{Datanodes: 3, Optimized: true})
		for _, load := range []hdfstest.Load{
			{Writers: 1, FilesPerWriter: 2, FileBytes: benchFileBytes, Replication: 1},
			{Writers: 2, FilesPerWriter: 1, FileBytes: benchFileBytes, Replication: 3},
		} {
			name := fmt.Sprintf("writers=%d,replication=%d", load.Writers, load.Replication)
			b.Run(name, func(b *testing.B) { benchmarkHDFS(b, cluster, load, content) })
		}
	})
}

func benchmarkLocal(b *testing.B, content []byte) {
	local := newLocalRoot(b)
	load := hdfstest.Load{Writers: 1, FilesPerWriter: 4, FileBytes: len(content)}
	empty := func() {
		for _, name := range listNames(b, local, ".") {
			require.NoError(b, local.Remove(name))
		}
	}
	compare(b, load, func() time.Duration {
		defer empty()
		return timeLoad(b, load, func(number int) error { return spillOnly(local, number, content) })
	}, func() time.Duration {
		defer empty()
		return timeLoad(b, load, func(number int) error {
			return writePlainFile(filepath.Join(local.String(), fmt.Sprint(number)), content)
		})
	})
}

func benchmarkHDFS(b *testing.B, cluster *hdfstest.Cluster, load hdfstest.Load, content []byte) {
	config := configFor(cluster)
	config.Replication = load.Replication
	root := connectHDFS(b, config)
	empty := func() {
		withClient(b, root, func(client *hdfs.Client) error { return client.RemoveAll(root.path(".")) })
		require.NoError(b, root.Prepare())
	}
	empty()
	compare(b, load, func() time.Duration {
		defer empty()
		return timeLoad(b, load, func(number int) error {
			shared := SharedDirectory{FileSystem: root, Name: "application"}
			_, err := shared.WriteFile(1, protocol.Scope{}, uint64(number), make([]byte, 512<<10), oneRunOf(content))
			return err
		})
	}, func() time.Duration {
		defer empty()
		return cluster.WriteWithJava(b, root.path("."), load)
	})
}

func spillOnly(fileSystem FileSystem, segment int, content []byte) error {
	_, err := spillContent(fileSystem, segment, content)
	return err
}

func writePlainFile(path string, content []byte) error {
	output, err := os.Create(path)
	if err != nil {
		return err
	}
	for piece := range slices.Chunk(content, 512<<10) {
		if _, err = output.Write(piece); err != nil {
			break
		}
	}
	return errors.Join(err, output.Close())
}

func timeLoad(b *testing.B, load hdfstest.Load, writeFile func(number int) error) time.Duration {
	start := time.Now()
	var writers errgroup.Group
	writers.SetLimit(load.Writers)
	for number := range load.Writers * load.FilesPerWriter {
		writers.Go(func() error { return writeFile(number) })
	}
	require.NoError(b, writers.Wait())
	return time.Since(start)
}

// compare runs both sides in each round, and swaps their order, so that drift favours neither.
func compare(b *testing.B, load hdfstest.Load, spill, baseline func() time.Duration) {
	for range warmUpRounds {
		spill()
		baseline()
	}
	megabytes := float64(load.Writers*load.FilesPerWriter*load.FileBytes) / 1e6
	var spillRates, baselineRates []float64
	steps := []func(){
		func() { spillRates = append(spillRates, megabytes/spill().Seconds()) },
		func() { baselineRates = append(baselineRates, megabytes/baseline().Seconds()) },
	}
	for b.Loop() {
		steps[0]()
		steps[1]()
		slices.Reverse(steps)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*report(b, "spill", spillRates)/report(b, "baseline", baselineRates), "%-of-baseline")
}

// report returns the median.
func report(b *testing.B, side string, rates []float64) float64 {
	slices.Sort(rates)
	median := rates[len(rates)/2]
	b.ReportMetric(median, side+"-median-MB/s")
	b.ReportMetric(rates[0], side+"-min-MB/s")
	b.ReportMetric(rates[len(rates)-1], side+"-max-MB/s")
	return median
}
