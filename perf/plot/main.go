// Command plot draws the speed-ups in the JSON reports of the Spark and Flink benchmarks, as SVG.
//
// For each scale it draws the whole jobs in jobs-SCALE.svg, and the queries of each job that has
// several in JOB-SCALE.svg.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/alecthomas/kong"
)

type options struct {
	Reports []string `arg:"" type:"existingfile" help:"The JSON files."`
	Into    string   `default:"." type:"existingdir" help:"The directory for the plots."`
}

// speedUp is the baseline's time over a contender's, on a query or, if that is empty, on a whole job.
type speedUp struct {
	Job       string
	Scale     float64
	Query     string
	Contender string
	Ratio     struct{ Median, Minimum, Maximum float64 }
}

func main() {
	var chosen options
	command := kong.Parse(&chosen, kong.Description("Plots the reports of `make bench`."))
	command.FatalIfErrorf(run(chosen))
}

func run(chosen options) error {
	charts := make(map[string]*chart)
	for _, file := range chosen.Reports {
		speedUps, err := read(file)
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", file, err)
		}
		for _, each := range speedUps {
			subject, row := each.Job, each.Query
			if row == "" {
				subject, row = "jobs", each.Job
			}
			name := fmt.Sprintf("%s-%g.svg", filepath.Base(subject), each.Scale)
			if charts[name] == nil {
				charts[name] = &chart{title: fmt.Sprintf("%s at scale %g", subject, each.Scale)}
			}
			charts[name].add(row, each)
		}
	}
	for name, chart := range charts {
		if err := chart.save(filepath.Join(chosen.Into, name)); err != nil {
			return err
		}
	}
	return nil
}

func read(file string) ([]speedUp, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var report struct {
		SpeedUps []speedUp `json:"speed_ups"`
	}
	err = json.Unmarshal(text, &report)
	return report.SpeedUps, err
}
