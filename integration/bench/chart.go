package main

import (
	"fmt"
	"html"
	"strings"
	"time"
)

// charted are the races that have been held for the chart.
var charted []race

// drawChart has a bar for each median and a whisker to each 95th percentile, all to one scale.
func drawChart(races []race) []byte {
	const width, left, span, row = 720, 180, 400, 22
	var longest time.Duration
	for _, r := range races {
		for _, each := range r.runners {
			longest = max(longest, each.times.percentile(95))
		}
	}
	scaled := func(d time.Duration) int { return int(span * d / longest) }
	var body strings.Builder
	y := 0
	for _, r := range races {
		y += row + 8
		fmt.Fprintf(&body, `<text x="10" y="%d" font-weight="bold">%s</text>`+"\n", y, html.EscapeString(r.title))
		for i, each := range r.runners {
			y += row
			median, slow, colour := each.times.percentile(50), each.times.percentile(95), "#9aa5b1"
			if i == len(r.runners)-1 {
				colour = "#0b69a3"
			}
			fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%d" height="15" fill="%s"/>`,
				left-8, y, html.EscapeString(each.name), left, y-12, scaled(median), colour)
			fmt.Fprintf(&body, `<path d="M%d %dH%dv-4v8" stroke="#333" fill="none"/><text x="%d" y="%d">%.0f ms, %.2f×</text>`+"\n",
				left+scaled(median), y-4, left+scaled(slow), left+scaled(slow)+6, y, median.Seconds()*1000, r.ratio(i))
		}
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13">`+"\n"+
		`<rect width="100%%" height="100%%" fill="#fff"/>`+"\n%s</svg>\n", width, y+row, body.String())
}
