package reconcile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"terraform-provider-payhook/internal/printable"
)

// Sizes in the Markdown form. GitHub takes 65,536 characters in a comment.
const (
	maxFindingsBytes = 48_000
	maxErrorsRunes   = 2_000
	maxQuotedRunes   = 300
)

// Markdown renders the report for a pull-request comment or a job summary.
//
// Users' text appears only as code, the one place where GitHub makes no
// mention or link of it, and never in a table. When the findings do not fit a
// comment, each section gets a fair share of the room and says how many it leaves out.
func (r *Report) Markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "## Payhook\n\n**%s**\n", r.verdict())
	if len(r.Errors) > 0 {
		text := tame(strings.Join(r.Errors, "\n\n"), maxErrorsRunes, printable.Lines)
		fence := fenceFor(text) + "``"
		fmt.Fprintf(&b, "\n%stext\n%s\n%s\n", fence, text, fence)
	}
	sections := r.sections()
	if len(sections) > 1 {
		b.WriteString("\n| Section | Findings |\n|---|--:|\n")
		for _, s := range sections {
			fmt.Fprintf(&b, "| %s | %s |\n", s.Title, humanize.Comma(int64(len(s.Findings))))
		}
	}

	// The short sections go first, so that the long ones get what they leave.
	bodies, room := map[string]string{}, maxFindingsBytes
	for i, s := range slices.SortedStableFunc(slices.Values(sections), func(a, b section) int { return cmp.Compare(len(a.Findings), len(b.Findings)) }) {
		bodies[s.Title] = markdownList(s.Findings, room/(len(sections)-i))
		room -= len(bodies[s.Title])
	}
	for _, s := range sections {
		fmt.Fprintf(&b, "\n### %s\n\n%s", s.Title, bodies[s.Title])
	}
	return b.String()
}

func markdownList(findings []Finding, room int) string {
	var b strings.Builder
	for i, f := range findings {
		item := "- " + strings.Join(f.lines(codeSpan), "\n  - ") + "\n"
		if b.Len()+len(item) > room {
			fmt.Fprintf(&b, "- %s left out. `--format text` and `--format json` list them all.\n", count(len(findings)-i, "finding"))
			break
		}
		b.WriteString(item)
	}
	return b.String()
}

func codeSpan(text string) string {
	text = tame(text, maxQuotedRunes, printable.Line)
	fence := fenceFor(text)
	if len(fence) > 1 || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}

var (
	backticks     = regexp.MustCompile("`+")
	manyBackticks = regexp.MustCompile("`{9,}")
)

// fenceFor returns a run of backticks longer than any in the text.
func fenceFor(text string) string {
	longest := ""
	for _, run := range backticks.FindAllString(text, -1) {
		longest = max(longest, run)
	}
	return longest + "`"
}

// tame clips the text and escapes what could end a line or reorder its
// neighbours. It shortens long runs of backticks, since GitHub's parser gives up
// on a code span whose fence is long.
func tame(text string, limit int, escape func(string) string) string {
	text = escape(text)
	if runes := []rune(text); len(runes) > limit {
		text = string(runes[:limit]) + "…"
	}
	return manyBackticks.ReplaceAllString(text, "```…")
}
