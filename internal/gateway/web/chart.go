package web

import (
	"fmt"
	"strings"

	"terraform-provider-payhook/internal/gateway/store"
)

// The chart's own units; the style sheet stretches it to fit.
const (
	slotWidth   = 10
	barWidth    = 8
	chartHeight = 100
	// leastHeight keeps one error among a million attempts in sight.
	leastHeight = 4
	tickHours   = 6
)

// chart draws a day of attempts as SVG paths: a bar an hour, its errors at the foot.
type chart struct {
	hours *[24]store.Hour

	Successes, Errors, Idle string
	Peak                    int
	// Summary stands in for the picture in a screen reader.
	Summary string
}

func newChart(hours *[24]store.Hour) chart {
	c := chart{hours: hours}
	var attempts, failures int
	for _, hour := range hours {
		c.Peak, attempts, failures = max(c.Peak, hour.Attempts), attempts+hour.Attempts, failures+hour.Errors
	}
	c.Summary = tally(attempts, failures) + " in the last 24 hours"
	var successes, errors, idle strings.Builder
	for i, hour := range hours {
		if hour.Attempts == 0 {
			idle.WriteString(bar(i, 0, leastHeight))
			continue
		}
		foot, top := barHeights(hour, c.Peak)
		errors.WriteString(bar(i, 0, foot))
		successes.WriteString(bar(i, foot, top))
	}
	c.Successes, c.Errors, c.Idle = successes.String(), errors.String(), idle.String()
	return c
}

// barHeights returns where an hour's errors end, and where its successes do.
func barHeights(hour store.Hour, peak int) (foot, top int) {
	height := func(n int) int {
		if n == 0 {
			return 0
		}
		return max(n*(chartHeight-leastHeight)/peak, leastHeight)
	}
	foot = height(hour.Errors)
	return foot, foot + height(hour.Attempts-hour.Errors)
}

func bar(slot, from, to int) string {
	if from == to {
		return ""
	}
	return fmt.Sprintf("M%d %dh%dV%dh-%[3]dz", slot*slotWidth, chartHeight-from, barWidth, chartHeight-to)
}

func tally(attempts, errors int) string {
	return plural(attempts, "attempt") + ", " + plural(errors, "error")
}

// Box is the SVG's viewBox.
func (c chart) Box() string {
	return fmt.Sprintf("0 0 %d %d", (len(c.hours)-1)*slotWidth+barWidth, chartHeight)
}

// slot is the area of one hour, and its tooltip.
type slot struct{ Path, Text string }

// Slots lists every hour.
func (c chart) Slots() (slots []slot) {
	for i, hour := range c.hours {
		slots = append(slots, slot{bar(i, 0, chartHeight), hour.Start.Format("15:04: ") + tally(hour.Attempts, hour.Errors)})
	}
	return slots
}

// Ticks labels the axis, at equal steps from its start.
func (c chart) Ticks() (ticks []string) {
	for i := 0; i < len(c.hours); i += tickHours {
		ticks = append(ticks, c.hours[i].Start.Format("15:04"))
	}
	return ticks
}
