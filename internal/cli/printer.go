package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"terraform-provider-payhook/internal/printable"
)

// printer is the one way to the terminal: it escapes control characters in all that it writes.
type printer struct {
	out, errOut io.Writer
	// json is the --json flag.
	json bool
}

func newPrinter(cmd *cobra.Command) *printer {
	asJSON, _ := cmd.Flags().GetBool("json")
	return &printer{out: cmd.OutOrStdout(), errOut: cmd.ErrOrStderr(), json: asJSON}
}

func jsonFlag(cmd *cobra.Command) { cmd.Flags().Bool("json", false, "print JSON, for scripts") }

// checkedWriter remembers a failed write, so that a full disk fails the command that printed to it.
type checkedWriter struct {
	to      io.Writer
	failure atomic.Pointer[error]
}

func (w *checkedWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	if err != nil {
		w.failure.Store(new(err))
	}
	return n, err
}

func isTerminal(w io.Writer) bool {
	if checked, ok := w.(*checkedWriter); ok {
		w = checked.to
	}
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// show prints value under --json, and otherwise calls forPeople.
func (p *printer) show(value any, forPeople func()) error {
	if !p.json {
		forPeople()
		return nil
	}
	return p.encode(value, "  ")
}

func (p *printer) encode(value any, indent string) error {
	var doc bytes.Buffer
	encoder := json.NewEncoder(&doc)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := p.out.Write(printable.JSON(doc.Bytes()))
	return err
}

func (p *printer) linef(format string, args ...any) {
	_, _ = fmt.Fprintln(p.out, printable.Line(fmt.Sprintf(format, args...)))
}

// notef prints to standard error what is no part of the result.
func (p *printer) notef(format string, args ...any) {
	_, _ = fmt.Fprintln(p.errOut, printable.Line(fmt.Sprintf(format, args...)))
}

// body prints a payload: indented if it is JSON, and with its numbers as they were written.
func (p *printer) body(body []byte) {
	var indented bytes.Buffer
	if json.Indent(&indented, body, "", "  ") == nil {
		body = indented.Bytes()
	}
	_, _ = fmt.Fprintln(p.out, printable.Lines(strings.TrimSpace(string(body))))
}

// columns prints rows in aligned columns. An empty cell shows as a dash.
func (p *printer) columns(rows [][]string) {
	var text bytes.Buffer
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = printable.Line(cmp.Or(cell, "-"))
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush()
	_, _ = text.WriteTo(p.out)
}

// table prints a row for each item, under a header whose titles are separated by commas.
func table[T any](p *printer, noun, header string, items []T, row func(T) []string) {
	if len(items) == 0 {
		p.notef("No %s.", noun)
		return
	}
	rows := [][]string{strings.Split(header, ",")}
	for _, item := range items {
		rows = append(rows, row(item))
	}
	p.columns(rows)
}

// fields prints labels and values, given in turn. It leaves out a label with no value.
func (p *printer) fields(pairs ...string) {
	var rows [][]string
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			rows = append(rows, []string{pairs[i] + ":", pairs[i+1]})
		}
	}
	p.columns(rows)
}

// more says that a list was cut, if it was.
func (p *printer) more(cut bool) {
	if cut {
		p.notef("There are more: raise --limit, or pass --limit 0 for all.")
	}
}

// moment is a time in UTC, in a form that --since takes. The zero time is empty.
func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04:05Z")
}

func number(n int) string { return humanize.Comma(int64(n)) }

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// onlyIf is text if condition holds, and else empty.
func onlyIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
