package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
)

// report is the results so far.
type report struct {
	targets []comparison
	growths []*growth
	// tools names the other programs that took part, with their versions.
	tools []string
}

// comparison is a row of the first table. One without a target is for information.
type comparison struct {
	work, payhook, beside, ratio, target string
	met                                  bool
}

func (c comparison) cells() []string {
	verdict := ""
	switch {
	case c.met:
		verdict = "met"
	case c.target != "":
		verdict = "missed"
	}
	return []string{c.work, c.payhook, c.beside, c.ratio, c.target, verdict}
}

func (r *report) compare(c comparison) {
	r.targets = append(r.targets, c)
	log.Print("  ", strings.Join(c.cells(), " | "))
}

// growth is a row of the second table: one piece of work at a usual size and at ten times that.
type growth struct {
	work  string
	sizes []string
	times []time.Duration
}

func (g *growth) cells() []string {
	cells := []string{g.work, "", "", "", "", ""}
	for i, took := range g.times {
		cells[1+2*i], cells[2+2*i] = g.sizes[i], duration(took)
	}
	if len(g.times) == 2 {
		cells[5] = multiple(g.times[1].Seconds() / g.times[0].Seconds())
	}
	return cells
}

// step is a piece of work to time. Its time is the median of its runs.
type step struct {
	work string
	runs int
	run  func() error
}

// measure times the steps in order, and enters each in the second table under size.
func (r *report) measure(size string, steps ...step) error {
	for _, s := range steps {
		took, err := timed(s.runs, s.run)
		if err != nil {
			return fmt.Errorf("%s: %w", s.work, err)
		}
		log.Printf("  %s | %s | %s", s.work, size, duration(took))
		i := slices.IndexFunc(r.growths, func(g *growth) bool { return g.work == s.work && len(g.times) < 2 })
		if i < 0 {
			i, r.growths = len(r.growths), append(r.growths, &growth{work: s.work})
		}
		g := r.growths[i]
		g.sizes, g.times = append(g.sizes, size), append(g.times, took)
	}
	return nil
}

func (r *report) noteTool(name string) {
	if !slices.Contains(r.tools, name) {
		r.tools = append(r.tools, name)
	}
}

func (b *bench) print(w io.Writer, took time.Duration) error {
	var out strings.Builder
	fmt.Fprintf(&out, "Measured on %s, with %s.\n", hardware(), strings.Join(append([]string{runtime.Version()}, b.tools...), ", "))
	fmt.Fprintf(&out, "Load: %s a row, %d publishers, %d endpoints, 1 KB events with %s ids, on a store of %s messages. The run took %s.\n",
		b.duration, publishers, endpoints, b.ids, count(b.sized(storedMessages)), took.Round(time.Second))
	if b.scale != 1 {
		fmt.Fprintf(&out, "Sizes were scaled by %g; the targets are set for full size.\n", b.scale)
	}
	writeTable(&out, b.markdown, []string{"Work", "Payhook", "Beside it", "Ratio", "Target", "Result"}, b.targets)
	writeTable(&out, b.markdown, []string{"Work", "Usual size", "Time", "Ten times that", "Time", "Growth"}, b.growths)
	_, err := io.WriteString(w, out.String())
	return err
}

func writeTable[R interface{ cells() []string }](out *strings.Builder, markdown bool, heads []string, rows []R) {
	if len(rows) == 0 {
		return
	}
	lines := [][]string{heads}
	for _, row := range rows {
		lines = append(lines, row.cells())
	}
	out.WriteByte('\n')
	if markdown {
		for _, cells := range slices.Insert(lines, 1, slices.Repeat([]string{"---"}, len(heads))) {
			fmt.Fprintf(out, "| %s |\n", strings.Join(cells, " | "))
		}
		return
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, cells := range lines {
		fmt.Fprintln(table, strings.ReplaceAll(strings.Join(cells, "\t"), "`", ""))
	}
	_ = table.Flush() // a strings.Builder never fails
}

// hardware describes the machine, in more detail where /proc tells it.
func hardware() string {
	field := func(file, name string) string {
		text, _ := os.ReadFile(file)
		if match := regexp.MustCompile(`(?m)^` + name + `\s*:\s*(.+)$`).FindSubmatch(text); match != nil {
			return string(match[1])
		}
		return ""
	}
	text := fmt.Sprintf("%s/%s, %d cores", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	if model := field("/proc/cpuinfo", "model name"); model != "" {
		text += " of " + model
	}
	var kibibytes float64
	if _, err := fmt.Sscan(field("/proc/meminfo", "MemTotal"), &kibibytes); err == nil {
		text += fmt.Sprintf(", %.0f GiB", kibibytes/(1<<20))
	}
	return text
}

func count(n int) string { return humanize.Comma(int64(n)) }

func perSecond(rate float64) string { return count(int(rate+0.5)) + "/s" }

func multiple(ratio float64) string { return fmt.Sprintf("%.2f×", ratio) }

func duration(d time.Duration) string {
	switch {
	case d < 100*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	default:
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
}
