package main

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/require"
)

const maxSettings = 40

func matchesIn(t *testing.T, path, pattern string) (found [][]string) {
	text, err := os.ReadFile("../../" + path)
	require.NoError(t, err)
	found = regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1)
	require.NotEmpty(t, found, path)
	return found
}

// The plugins refuse any setting that their Settings does not name.
func TestTheReferencePageHasExactlyTheFlagsAndSettingsOfTheCode(t *testing.T) {
	actual := make(map[string]string)
	parser, err := kong.New(&commandLine{}, parserOptions()...)
	require.NoError(t, err)
	for _, command := range parser.Model.Children {
		for _, flag := range command.Flags {
			actual["--"+flag.Name] = strings.TrimPrefix(actual["--"+flag.Name]+", "+command.Name, ", ")
		}
	}
	const spark = "clients/jvm/spark/src/main/scala/org/apache/spark/shuffle/shuttle/Settings.scala"
	for _, match := range matchesIn(t, spark, `= Prefix \+ "([\w.]+)"`) {
		actual["spark.shuttle."+match[1]] = ""
	}
	const flink = "clients/jvm/flink/src/main/java/io/shuttle/flink/Settings.java"
	for _, match := range matchesIn(t, flink, `= "(shuttle\.[\w.-]+)";`) {
		actual[match[1]] = ""
	}

	documented := make(map[string]string)
	for _, row := range matchesIn(t, "docs/settings.md", "(?m)^\\| `([^`]+)` \\| ([^|]*) \\|") {
		require.NotContains(t, documented, row[1])
		if documented[row[1]] = ""; strings.HasPrefix(row[1], "--") {
			documented[row[1]] = row[2]
		}
	}
	require.Equal(t, actual, documented)
	require.LessOrEqual(t, len(actual), maxSettings, "%s", slices.Sorted(maps.Keys(actual)))
}
