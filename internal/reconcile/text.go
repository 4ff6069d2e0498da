package reconcile

import (
	"fmt"
	"strings"

	"terraform-provider-payhook/internal/printable"
)

// Text renders the findings and the verdict for a terminal or a log. Errors are left to the caller.
func (r *Report) Text() string {
	var b strings.Builder
	for _, s := range r.sections() {
		fmt.Fprintf(&b, "%s (%d)\n", s.Title, len(s.Findings))
		for _, f := range s.Findings {
			fmt.Fprintf(&b, "  - %s\n", strings.Join(f.lines(printable.Line), "\n      "))
		}
		b.WriteString("\n")
	}
	return b.String() + r.verdict() + "\n"
}
