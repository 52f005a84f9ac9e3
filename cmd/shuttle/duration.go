package main

import (
	"fmt"
	"strings"
	"time"
)

// duration is a flag's length of time.
type duration time.Duration

// durationSpellings accepts Spark's "5min", and spaces.
var durationSpellings = strings.NewReplacer("min", "m", " ", "")

func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(durationSpellings.Replace(strings.ToLower(strings.TrimSpace(string(text)))))
	if err != nil {
		return fmt.Errorf("%q is not a time: write one with its unit, such as 30s or 5m", text)
	}
	*d = duration(parsed)
	return nil
}
