package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
)

// event is a line of "go test -json".
type event struct {
	Action, Package, Test, Output string
	Elapsed                       float64
}

// report tallies a stream of events.
type report struct {
	out    io.Writer
	passed int
	failed []string
	// skipped pairs each test's name with its reason.
	skipped []string
	// unfinished holds the output of tests still running, by package and test. A package's own is under "".
	unfinished map[string]map[string][]string
	// failedIn marks the packages whose failure a test accounts for.
	failedIn map[string]bool
}

func newReport(out io.Writer) *report {
	return &report{out: out, unfinished: map[string]map[string][]string{}, failedIn: map[string]bool{}}
}

func (r *report) read(in io.Reader) error {
	for decoder := json.NewDecoder(in); ; {
		var e event
		switch err := decoder.Decode(&e); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		r.add(e)
	}
}

func (r *report) add(e event) {
	if r.unfinished[e.Package] == nil {
		r.unfinished[e.Package] = map[string][]string{}
	}
	tests := r.unfinished[e.Package]
	switch e.Action {
	case "build-output":
		r.print(e.Output)
	case "run":
		tests[e.Test] = nil
	case "output":
		if !strings.HasPrefix(e.Output, "=== ") {
			tests[e.Test] = append(tests[e.Test], e.Output)
		}
	case "pass", "fail", "skip":
		if e.Test == "" {
			r.endPackage(e)
		} else {
			r.endTest(e)
		}
	}
}

func (r *report) endTest(e event) {
	output := r.unfinished[e.Package][e.Test]
	delete(r.unfinished[e.Package], e.Test)
	name := path.Base(e.Package) + "." + e.Test
	switch e.Action {
	case "pass":
		r.passed++
	case "fail":
		r.failed = append(r.failed, name)
		r.failedIn[e.Package] = true
		r.print(output...)
	case "skip":
		r.skipped = append(r.skipped, name+": "+skipReason(output))
	}
}

func (r *report) endPackage(e event) {
	switch e.Action {
	case "pass":
		r.print(fmt.Sprintf("ok    %s (%.1fs)\n", e.Package, e.Elapsed))
	case "fail":
		// A panic or a timeout ends the package while tests are still running.
		for _, test := range slices.Sorted(maps.Keys(r.unfinished[e.Package])) {
			if test != "" {
				r.endTest(event{Action: "fail", Package: e.Package, Test: test})
			}
		}
		r.print(r.unfinished[e.Package][""]...)
		if !r.failedIn[e.Package] {
			r.failed = append(r.failed, e.Package)
		}
	}
	delete(r.unfinished, e.Package)
}

// skipReason is the last line that a skipped test logged, without its file and line.
func skipReason(output []string) string {
	for _, line := range slices.Backward(output) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "--- SKIP") {
			continue
		}
		if place, text, ok := strings.Cut(line, ": "); ok && strings.Contains(place, ".go:") {
			return text
		}
		return line
	}
	return "no reason given"
}

// finish prints the summary and reports whether the run is a success. One in which nothing passed is not.
func (r *report) finish(noSkips bool) bool {
	r.list("Failed", r.failed)
	if noSkips {
		r.list("Skipped, which this run does not allow", r.skipped)
	} else {
		r.list("Skipped", r.skipped)
	}
	r.print(fmt.Sprintf("\n%d passed, %d failed, %d skipped\n", r.passed, len(r.failed), len(r.skipped)))
	return r.passed > 0 && len(r.failed) == 0 && (!noSkips || len(r.skipped) == 0)
}

func (r *report) list(heading string, items []string) {
	if len(items) > 0 {
		r.print("\n", heading, ":\n  ", strings.Join(items, "\n  "), "\n")
	}
}

func (r *report) print(parts ...string) { _, _ = io.WriteString(r.out, strings.Join(parts, "")) }
