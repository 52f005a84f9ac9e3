package client

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/protocol"
)

// The JVM client's tests run the same cases.
func TestLedgerCases(t *testing.T) {
	text, err := os.ReadFile("../../protocol/testdata/ledger.json")
	require.NoError(t, err)
	var file struct {
		Cases []struct {
			Name             string
			Expected, Listed []string
			Delivered        []uint64
		}
	}
	require.NoError(t, json.Unmarshal(text, &file))
	require.NotEmpty(t, file.Cases)
	flags := map[string]protocol.Flags{"last": protocol.FlagLast, "continued": protocol.FlagContinued}
	for _, example := range file.Cases {
		t.Run(example.Name, func(t *testing.T) {
			expected := make([]Stream, len(example.Expected))
			for index, text := range example.Expected {
				_, err := fmt.Sscanf(text, "%d/%d", &expected[index].Partition, &expected[index].Attempt.ID)
				require.NoError(t, err)
			}
			ledger := newLedger(expected)
			for position, text := range example.Listed {
				id, flag, _ := strings.Cut(text, " ")
				batch := protocol.Batch{Flags: flags[flag]}
				_, err := fmt.Sscanf(id, "%d/%d/%d", &batch.Partition, &batch.Attempt, &batch.Sequence)
				require.NoError(t, err)
				ledger.offer(batch, place{run: new(listedRun), offset: uint64(position)})
			}
			require.Equal(t, example.Delivered != nil, ledger.complete())
			if ledger.complete() {
				delivered := []uint64{}
				for _, index := range ledger.deliveryOrder() {
					delivered = append(delivered, ledger.entries[index].offset)
				}
				require.Equal(t, example.Delivered, delivered)
			}
		})
	}
}
