package reconcile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Report is the outcome of one pass. It holds no secret, payload or URL query.
type Report struct {
	At     time.Time `json:"at"`
	Status Status    `json:"status"`
	// Sources and Endpoints count what was checked.
	Sources   int       `json:"sources"`
	Endpoints int       `json:"endpoints"`
	Findings  []Finding `json:"findings"`
	Errors    []string  `json:"errors"`
}

func newReport() *Report {
	return &Report{At: time.Now().UTC().Truncate(time.Second), Findings: []Finding{}, Errors: []string{}}
}

// Status sums a pass up.
type Status string

// The statuses of a pass.
const (
	Clean  Status = "clean"
	Off    Status = "off"   // a finding is open
	Failed Status = "error" // the pass was not completed
)

// State says whether a finding asks anything of a person.
type State string

// The states of a finding.
const (
	Open State = "open"
	Done State = "done" // the pass did this
	Note State = "note"
)

// Kind is the stable name of a kind of finding.
type Kind string

// The kinds of finding.
const (
	Drift             Kind = "drift"
	Unmanaged         Kind = "unmanaged_endpoint"
	Disabled          Kind = "disabled_endpoint"
	Failing           Kind = "failing_endpoint"
	FailedMessages    Kind = "failed_messages"
	Unrouted          Kind = "unrouted_events"
	RefusedSignatures Kind = "refused_signatures"
	Silent            Kind = "silent_source"
	BackfillError     Kind = "backfill_error"
	FailedCheck       Kind = "failed_check"
	Unapplied         Kind = "unapplied_change"
	Resend            Kind = "resend"
)

// Finding is one thing that a pass found or did. Summary, Held and Remedy are
// the reconciler's own words. Every other text may come from a user, and must
// be escaped for wherever it is shown.
type Finding struct {
	Kind  Kind  `json:"kind"`
	State State `json:"state"`
	// Name is source-name or source-name/endpoint-name.
	Name string `json:"name,omitempty"`
	ID   string `json:"id,omitempty"`
	// Dir is set only when the pass covers several folders.
	Dir         string       `json:"dir,omitempty"`
	Address     string       `json:"address,omitempty"`
	Summary     string       `json:"summary"`
	Count       int          `json:"count,omitempty"`
	Details     []string     `json:"details,omitempty"`
	Differences []Difference `json:"differences,omitempty"`
	By          *Author      `json:"by,omitempty"`
	// Held says why --apply leaves a change alone.
	Held    string `json:"held,omitempty"`
	Remedy  string `json:"remedy,omitempty"`
	Command string `json:"command,omitempty"`
}

// Difference is an attribute that differs from the configuration. The values
// are left out for secret resources and for those of other providers.
type Difference struct {
	Attribute string  `json:"attribute"`
	Found     string  `json:"found,omitempty"`
	Wanted    string  `json:"wanted,omitempty"`
	By        *Author `json:"by,omitempty"`
}

// Author is who made a change, from the audit log.
type Author struct {
	Actor string    `json:"actor"`
	Via   string    `json:"via,omitempty"`
	At    time.Time `json:"at"`
}

// section is the findings of one kind and state.
type section struct {
	Title    string
	Findings []Finding
}

type heading struct {
	state State
	kind  Kind
	title string
}

// headings is in the order of a report: the most urgent first.
var headings = []heading{
	{Open, Drift, "Drift"},
	{Open, Unmanaged, "Unmanaged endpoints"},
	{Open, Disabled, "Disabled endpoints"},
	{Open, Failing, "Failing endpoints"},
	{Open, FailedMessages, "Failed messages"},
	{Open, Resend, "Resends under way"},
	{Open, Unrouted, "Unrouted events"},
	{Open, RefusedSignatures, "Refused signatures"},
	{Open, Silent, "Silent sources"},
	{Open, BackfillError, "Backfill errors"},
	{Open, FailedCheck, "Failed checks"},
	{Open, Unapplied, "Changes not yet applied"},
	{Done, Drift, "Repaired"},
	{Done, Unapplied, "Applied"},
	{Done, Resend, "Resend trials"},
	{Note, "", "Notes"},
}

func (f *Finding) heading() int {
	return slices.IndexFunc(headings, func(h heading) bool { return h.state == f.State && (h.kind == f.Kind || h.kind == "") })
}

// sections groups the findings, the most urgent first.
func (r *Report) sections() []section {
	sections := make([]section, len(headings))
	for _, f := range r.Findings {
		i := f.heading()
		sections[i] = section{headings[i].title, append(sections[i].Findings, f)}
	}
	return slices.DeleteFunc(sections, func(s section) bool { return len(s.Findings) == 0 })
}

// verdict sums the report up in the reconciler's own words.
func (r *Report) verdict() string {
	checked := fmt.Sprintf("Checked %s and %s", count(r.Sources, "source"), count(r.Endpoints, "endpoint"))
	switch r.Status {
	case Failed:
		return "The pass did not finish."
	case Off:
		return fmt.Sprintf("%s: %s to put right.", checked, count(r.open(), "thing"))
	default:
		return checked + ": nothing to put right."
	}
}

func (r *Report) open() (n int) {
	for _, f := range r.Findings {
		if f.State == Open {
			n++
		}
	}
	return n
}

// finish sorts and redacts the report, and sets its status.
func (r *Report) finish() {
	for i := range r.Findings {
		r.Findings[i].redact()
	}
	for i, text := range r.Errors {
		r.Errors[i] = strings.TrimSpace(redact(text))
	}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.heading(), b.heading()), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Address, b.Address))
	})
	switch {
	case len(r.Errors) > 0:
		r.Status = Failed
	case r.open() > 0:
		r.Status = Off
	default:
		r.Status = Clean
	}
}

func (f *Finding) redact() {
	f.Address = redact(f.Address) // A for_each key may be a URL.
	for i, text := range f.Details {
		f.Details[i] = redact(text)
	}
	for i, d := range f.Differences {
		f.Differences[i].Found, f.Differences[i].Wanted = redact(d.Found), redact(d.Wanted)
	}
}

// lines puts the finding into words: a line that names it, then those that
// explain it. Each piece of users' text goes through quote.
func (f *Finding) lines(quote func(string) string) []string {
	var names []string
	for _, name := range []string{f.Name, f.Address, f.Dir} {
		if name != "" {
			names = append(names, quote(name))
		}
	}
	lines := []string{strings.Join(names, " · "), f.Summary + f.By.phrase(quote) + "."}
	for _, d := range f.Differences {
		line := quote(d.Attribute)
		switch {
		case d.Found == "":
			line += " differs"
		case d.Found == hidden:
			line += " differs " + hidden
		case d.Found == d.Wanted:
			line += " differs in a part that is not shown: " + quote(d.Found)
		case f.State == Done:
			line += fmt.Sprintf(" was %s, is now %s", quote(d.Found), quote(d.Wanted))
		default:
			line += fmt.Sprintf(" is %s, should be %s", quote(d.Found), quote(d.Wanted))
		}
		if d.By != nil {
			line += " (changed" + d.By.phrase(quote) + ")"
		}
		lines = append(lines, line)
	}
	for _, detail := range f.Details {
		lines = append(lines, quote(detail))
	}
	if f.Held != "" {
		lines = append(lines, "Left alone: "+f.Held+".")
	}
	switch {
	case f.Command != "":
		lines = append(lines, f.Remedy+": "+quote(f.Command))
	case f.Remedy != "":
		lines = append(lines, f.Remedy+".")
	}
	return lines
}

func (a *Author) phrase(quote func(string) string) string {
	if a == nil {
		return ""
	}
	text := " by " + quote(a.Actor)
	if a.Via != "" {
		text += " with " + quote(a.Via)
	}
	return text + " at " + when(a.At)
}

func when(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}
