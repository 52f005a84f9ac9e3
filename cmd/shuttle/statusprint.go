package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf16"

	"github.com/dustin/go-humanize"

	"github.com/shuttle-rss/shuttle/internal/httpaccess"
	"github.com/shuttle-rss/shuttle/server/status"
)

const (
	tableApplications = 20
	tableNameRunes    = 80
	tableIDRunes      = 8
)

// printJSON also escapes the controls and direction marks beyond ASCII, which JSON lets through.
func printJSON(output io.Writer, workers []*workerStatus) error {
	encoded, err := json.MarshalIndent(map[string]any{"workers": workers}, "", "  ")
	if err != nil {
		return err
	}
	var safe bytes.Buffer
	for _, r := range string(encoded) + "\n" {
		if r == '\n' || strconv.IsPrint(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	_, err = safe.WriteTo(output)
	return err
}

func printTables(output io.Writer, workers []*workerStatus) error {
	var text bytes.Buffer
	printWorkers(&text, workers)
	printApplications(&text, answered(workers))
	printPages(&text, workers)
	_, err := text.WriteTo(output)
	return err
}

// printTable makes each cell printable, since any may be a user's or a peer's text.
func printTable(text *bytes.Buffer, rows [][]string) {
	table := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for index, cell := range row {
			row[index] = printable(cell)
		}
		// Writing to a buffer cannot fail.
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush()
}

func printWorkers(text *bytes.Buffer, workers []*workerStatus) {
	rows := [][]string{{"WORKER", "STATE", "VERSION", "UP", "MEMORY", "SPILLED", "PUSH", "FETCH", "APPS", "CONNS"}}
	for _, worker := range workers {
		if worker.Report == nil {
			rows = append(rows, append([]string{worker.HTTP, "unknown"}, slices.Repeat([]string{"-"}, len(rows[0])-2)...))
			continue
		}
		now := worker.Now
		rows = append(rows, []string{
			worker.HTTP,
			string(worker.State),
			worker.Version,
			strings.TrimSpace(humanize.RelTime(worker.Started, time.UnixMilli(now.UnixMilliseconds), "", "")),
			bytesText(now.Memory.Held()) + " of " + bytesText(now.Memory.Capacity()),
			bytesText(worker.SpillFileBytes),
			bytesText(now.PushRate) + "/s",
			bytesText(now.FetchRate) + "/s",
			strconv.Itoa(worker.ApplicationCount),
			strconv.FormatInt(worker.Connections, 10),
		})
	}
	printTable(text, rows)
}

// clusterApplication is what the workers have of one application together.
type clusterApplication struct {
	id, name string
	size     status.Size
	// workers counts those that have data of it.
	workers  int
	shuffles map[uint64]bool
}

func sumApplications(workers []*workerStatus) []*clusterApplication {
	byID := make(map[string]*clusterApplication)
	for _, worker := range workers {
		for _, part := range worker.Applications {
			if byID[part.ID] == nil {
				byID[part.ID] = &clusterApplication{id: part.ID, shuffles: make(map[uint64]bool)}
			}
			sum := byID[part.ID]
			sum.name = cmp.Or(sum.name, part.Name)
			sum.size = sum.size.Plus(part.Size)
			if part.Bytes() > 0 {
				sum.workers++
			}
			for _, shuffle := range part.Shuffles {
				sum.shuffles[shuffle.Number] = true
			}
		}
	}
	return slices.SortedFunc(maps.Values(byID), func(a, b *clusterApplication) int {
		return cmp.Or(cmp.Compare(b.size.Bytes(), a.size.Bytes()), cmp.Compare(a.id, b.id))
	})
}

func printApplications(text *bytes.Buffer, workers []*workerStatus) {
	applications := sumApplications(workers)
	if len(applications) == 0 {
		return
	}
	// The name comes last, where its length and its wide characters move no other column.
	rows := [][]string{{"APP", "WORKERS", "SHUFFLES", "MEMORY", "SPILLED", "NAME"}}
	for _, application := range applications[:min(len(applications), tableApplications)] {
		name := []rune(application.name)
		if len(name) > tableNameRunes {
			name = append(name[:tableNameRunes], '…')
		}
		rows = append(rows, []string{
			fmt.Sprintf("%.*s", tableIDRunes, application.id),
			strconv.Itoa(application.workers),
			strconv.Itoa(len(application.shuffles)),
			bytesText(application.size.MemoryBytes),
			bytesText(application.size.SpilledBytes),
			string(name),
		})
	}
	text.WriteString("\n")
	printTable(text, rows)
	if len(applications) > tableApplications {
		fmt.Fprintf(text, "These are the largest %d; --json has more.\n", tableApplications)
	}
}

func printPages(text *bytes.Buffer, workers []*workerStatus) {
	text.WriteString("\n")
	for _, worker := range workers {
		switch {
		case worker.Report == nil:
			fmt.Fprintf(text, "No status from %s: %s\n", worker.HTTP, worker.Error)
		case worker.ticketed:
			fmt.Fprintf(text, "Status page, for %.0f minutes: %s\n", httpaccess.TicketLife.Minutes(), worker.Page)
		default:
			fmt.Fprintf(text, "Status page: %s\n", worker.Page)
		}
	}
}

func bytesText[Number int | int64 | float64](count Number) string {
	return humanize.IBytes(uint64(max(count, 0)))
}
