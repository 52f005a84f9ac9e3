package main

import (
	"fmt"
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
)

const (
	width        = 540
	marginHeight = 70
	barHeight    = 9
	// headroom is how far the axis goes past the longest bar, to leave room for labels and the legend.
	headroom = 1.3
)

// Shuttle's contenders are shades of one color, and all others take turns with the rest.
var (
	ourColors = map[string]color.Color{
		"shuttle":       color.RGBA{R: 8, G: 81, B: 156, A: 255},
		"broadcast-off": color.RGBA{R: 66, G: 146, B: 198, A: 255},
		"sort-off":      color.RGBA{R: 107, G: 174, B: 214, A: 255},
		"plain":         color.RGBA{R: 178, G: 212, B: 235, A: 255},
	}
	otherColors = []color.Color{color.RGBA{R: 230, G: 140, B: 40, A: 255}, color.RGBA{R: 140, G: 140, B: 140, A: 255}}
)

// chart has a row for each job or query, and in it a bar for each contender, all in the order of their arrival.
type chart struct {
	title      string
	rows       []string
	contenders []string
	bars       map[string][]speedUp
}

func (c *chart) add(row string, bar speedUp) {
	if c.bars == nil {
		c.bars = make(map[string][]speedUp)
	}
	if c.bars[row] == nil {
		c.rows = append(c.rows, row)
	}
	if !slices.Contains(c.contenders, bar.Contender) {
		c.contenders = append(c.contenders, bar.Contender)
	}
	c.bars[row] = append(c.bars[row], bar)
}

func (c *chart) save(file string) error {
	plot.DefaultFont = font.Font{Typeface: "Liberation", Variant: "Sans"}
	figure := plot.New()
	figure.Title.Text = c.title
	figure.X.Label.Text = "speed-up over the engine's own shuffle: median, lowest and highest"
	figure.Y.Width = 0
	figure.Y.Tick.Length = 0

	var ticks plot.ConstantTicks
	y := 0.0
	for _, row := range c.rows {
		ticks = append(ticks, plot.Tick{Value: y - float64(len(c.bars[row])-1)/2, Label: row})
		for _, bar := range c.bars[row] {
			if err := c.draw(figure, bar, y); err != nil {
				return err
			}
			y--
		}
		y -= 0.75
	}
	figure.Y.Tick.Marker = ticks
	figure.X.Max *= headroom

	parity := &plotter.Line{XYs: plotter.XYs{{X: 1, Y: 1}, {X: 1, Y: y}}, LineStyle: plotter.DefaultLineStyle}
	parity.Dashes = []vg.Length{2, 2}
	figure.Add(parity)
	for _, contender := range c.contenders {
		figure.Legend.Add(contender, &plotter.Polygon{Color: c.colorOf(contender)})
	}
	return figure.Save(width, vg.Length(marginHeight-y*barHeight), file)
}

func (c *chart) draw(figure *plot.Plot, bar speedUp, y float64) error {
	ratio := bar.Ratio
	top, bottom := y+0.45, y-0.45
	corners := plotter.XYs{{Y: top}, {X: ratio.Median, Y: top}, {X: ratio.Median, Y: bottom}, {Y: bottom}}
	spread := plotter.XYs{{X: ratio.Minimum, Y: y}, {X: ratio.Maximum, Y: y}}
	label, err := plotter.NewLabels(plotter.XYLabels{XYs: spread[1:], Labels: []string{fmt.Sprintf("%.2f", ratio.Median)}})
	if err != nil {
		return err
	}
	label.Offset.X = 3
	label.TextStyle[0].Font = font.From(plot.DefaultFont, barHeight-1)
	label.TextStyle[0].YAlign = text.YCenter
	figure.Add(
		&plotter.Polygon{XYs: []plotter.XYs{corners}, Color: c.colorOf(bar.Contender)},
		&plotter.Line{XYs: spread, LineStyle: plotter.DefaultLineStyle},
		label,
	)
	return nil
}

func (c *chart) colorOf(contender string) color.Color {
	if ours, found := ourColors[contender]; found {
		return ours
	}
	others := slices.DeleteFunc(slices.Clone(c.contenders), func(name string) bool { return ourColors[name] != nil })
	return otherColors[slices.Index(others, contender)%len(otherColors)]
}
