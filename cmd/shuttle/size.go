package main

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"
)

// size is a flag's number of bytes.
type size int

// oneLetterUnit is how the JVM and Spark write sizes: to them, and so to our users, 4g is 4 GiB.
var oneLetterUnit = regexp.MustCompile(`(?i)[\d\s][kmgt]$`)

func (s *size) UnmarshalText(text []byte) error {
	value := strings.TrimSpace(string(text))
	if strings.Contains(value, ",") {
		return fmt.Errorf("%q is ambiguous: write a size with no comma, such as 1.5GiB or 1500MiB", text)
	}
	if oneLetterUnit.MatchString(value) {
		value += "iB"
	}
	bytes, err := humanize.ParseBytes(value)
	if err != nil || bytes > math.MaxInt {
		return fmt.Errorf("%q is not a size: write one such as 512MiB or 4g", text)
	}
	*s = size(bytes)
	return nil
}

func (s size) String() string {
	return strings.NewReplacer(".0 ", "", " ", "").Replace(humanize.IBytes(uint64(s)))
}

// configValue keeps a size of 0 from meaning "the default", as it would in a server.Config.
func (s size) configValue() int {
	return cmp.Or(int(s), -1)
}
