package safeguards

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const root = "../.."

const simulation = "TestSimulatedFaultsGiveNoWrongAnswerFalseLossHangOrLeak"

// removal replaces some text that a file has once. Each of its tests, which bars separate, must then fail.
type removal struct {
	name, file, text, replacement, tests string
}

var removals = []removal{
	{
		"attempt filter", "clients/go/ledger.go",
		"\tif stream == nil {\n\t\treturn false",
		"\tfor key, other := range l.streams { if stream == nil && key.partition == batch.Partition { stream = other } }\n" +
			"\tif stream == nil {\n\t\treturn false",
		"TestWhicheverAttemptTheEngineNamesIsReadAndNoOther|" + simulation,
	},
	{
		"attempt filter in sorted runs", "clients/go/cursor.go",
		"if c.accepted[batch] {", "if batch >= 0 {",
		"TestWhicheverAttemptTheEngineNamesIsReadAndNoOther|" + simulation,
	},
	{
		"duplicate filter", "clients/go/ledger.go",
		"accepted.Batch != batch {\n\t\t\treturn false", "accepted.Batch != batch {\n\t\t\treturn true",
		"TestALastBatchThatIsStoredTwiceIsReadOnce|" + simulation,
	},
	{
		"last flag", "clients/go/ledger.go",
		"s.lastBatches == 1 && len(s.early) == 0 && len(s.unbroken) == int(s.last)+1",
		"len(s.early) == 0 && len(s.unbroken) > 0",
		"TestAStreamThatLacksItsEndOrEverythingIsLostNotShort|" + simulation,
	},
	{
		"batch checksum at the worker", "server/internal/store/intake.go",
		"err != nil && i.firstError == nil", "err != nil && false",
		"TestAPushWithOneDamagedBatchIsStoredOnlyWhenItIsSentAgain",
	},
	{
		"batch checksum at the reader", "clients/go/reader.go",
		"r.codec.Verify(&next.Batch, payload); err != nil", "r.codec.Verify(&next.Batch, payload); false",
		"TestDamageToAnyPartOfAFileIsLostDataAndARerunMendsIt|" + simulation,
	},
	{
		"chunk checksum", "clients/go/cursor.go",
		"protocol.ChecksumOf(payload) != chunk.Checksum", "false",
		"TestAChunkThatIsDamagedOnItsWayIsFetchedAgain",
	},
	{
		"table checksum", "protocol/table.go",
		"seed.Add(table[4:]) != Checksum(le.Uint32(table))", "false",
		"TestDamageToAnyPartOfAFileIsLostDataAndARerunMendsIt",
	},
	{
		"record digest at the worker", "server/internal/store/sorter.go",
		"tally != (sortengine.Tally{Records: int(batch.Records), Digest: batch.Digest})", "tally.Records < 0",
		"TestARecordThatChangesBeforeItsChecksumIsLostDataNeverWrongData",
	},
	{
		"record digest of raw batches", "clients/go/localsort.go",
		"!matchesDigest(batch, described.Digest)", "false",
		"TestARecordThatChangesBeforeItsChecksumIsLostDataNeverWrongData",
	},
	{
		"record digest of sorted runs", "clients/go/cursor.go",
		"tally != (sortengine.Tally{Records: int(batch.Records), Digest: batch.Digest})", "tally.Records < 0",
		"TestASortedRunThatLacksItsLastChunkIsLostDataNeverAShortRead",
	},
	{
		"guard between raw and sorted copies", "clients/go/locator.go",
		"run.sorted && l.committed", "false",
		"TestASortedCopyCannotStandInForRawBatchesInTheMiddleOfARead",
	},
	{
		"wait for a worker that is out of reach", "clients/go/worker.go",
		"w.lastFailure.Sub(w.outageStart) > w.client.patience()", "true",
		simulation,
	},
	{
		"release of a half-sent push", "server/internal/store/push.go",
		"\t_ = p.conclude(errSealed)\n", "",
		simulation,
	},
}

// overlay returns the file that has the go command build with the removal.
func (r removal) overlay(t *testing.T) string {
	original, err := filepath.Abs(filepath.Join(root, r.file))
	require.NoError(t, err)
	source, err := os.ReadFile(original)
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(source), r.text), "%s has changed: mend this removal", r.file)
	changed, overlay := filepath.Join(t.TempDir(), "changed.go"), filepath.Join(t.TempDir(), "overlay.json")
	require.NoError(t, os.WriteFile(changed, []byte(strings.Replace(string(source), r.text, r.replacement, 1)), 0o600))
	text, err := json.Marshal(map[string]any{"Replace": map[string]string{original: changed}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(overlay, text, 0o600))
	return overlay
}

func runTests(tests string, flags ...string) (string, error) {
	command := exec.Command("go", "test", "-count=1", "-vet=off", "-timeout=3m", "-run", "^("+tests+")$")
	command.Args = append(command.Args, flags...)
	if tests != simulation {
		command.Args = append(command.Args, "./clients/go")
	}
	if strings.Contains(tests, simulation) {
		command.Args = append(command.Args, "./server/internal/transport")
	}
	command.Env = append(os.Environ(), "SHUTTLE_SEEDS=0-299")
	command.Dir = root
	output, err := command.CombinedOutput()
	return string(output), err
}

func TestTakingOutAnySafeguardMakesATestFail(t *testing.T) {
	if os.Getenv("SHUTTLE_FULL_SIZE") == "" {
		t.Skip("set SHUTTLE_FULL_SIZE")
	}
	var tests []string
	for _, removal := range removals {
		tests = append(tests, removal.tests)
	}
	output, err := runTests(strings.Join(tests, "|"))
	require.NoError(t, err, "with all safeguards in place:\n%s", output)
	for _, removal := range removals {
		t.Run(removal.name, func(t *testing.T) {
			output, _ := runTests(removal.tests, "-overlay="+removal.overlay(t))
			for test := range strings.SplitSeq(removal.tests, "|") {
				require.Contains(t, output, "--- FAIL: "+test)
				fmt.Printf("without the %s, %s fails\n", removal.name, test)
			}
		})
	}
}
