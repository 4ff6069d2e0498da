package reconcile

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"pgregory.net/rapid"
)

// reportAbout puts the text in every place that can hold a user's.
func reportAbout(words string) *Report {
	by := &Author{Actor: words, Via: words}
	return &Report{Status: Failed, Errors: []string{words}, Findings: []Finding{
		{
			Kind: Drift, State: Open, Name: words, Address: words, Dir: words, Summary: "Changed", By: by, Details: []string{words},
			Differences: []Difference{{Attribute: words, Found: words, Wanted: words + "x", By: by}}, Remedy: "Run", Command: words,
		},
		{Kind: Unmanaged, State: Open, Name: words, Summary: "Added"},
	}}
}

// outline gives the structure of GitHub-flavoured Markdown, with all its text but that of code.
func outline(markdown string) string {
	source := []byte(markdown)
	var b bytes.Buffer
	document := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if words, ok := node.(*ast.Text); ok && entering {
			b.Write(words.Value(source))
		} else if entering {
			fmt.Fprintf(&b, "<%s>", node.Kind())
		}
		if node.Kind() == ast.KindCodeSpan {
			return ast.WalkSkipChildren, nil
		}
		return ast.WalkContinue, nil
	})
	return b.String()
}

func TestUsersTextStaysTextInMarkdown(t *testing.T) {
	t.Parallel()
	want := outline(reportAbout("plain").Markdown())
	pieces := []string{
		"`", "``", "```", strings.Repeat("`", 100), "~~~", "\n", "\n\n", "\r", "\r\n", "\t", " ", "    ", "|", `\`, "@octocat", "#12", "# ", "- ", "> ",
		"[a](https://example.com)", "![a](b)", "https://example.com", "<img src=x>", "<!--", "**", "_", "&amp;", "\x1b[2J", "\u202e", "\u2028", "đơn hàng",
	}
	rapid.Check(t, func(t *rapid.T) {
		words := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 12).Draw(t, "pieces"), "")
		markdown := reportAbout(words).Markdown()
		if got := outline(markdown); got != want {
			t.Fatalf("%q left its code span:\n%s\ngot  %s\nwant %s", words, markdown, got, want)
		}
		if strings.ContainsAny(markdown, "\x1b\r\u202e\u2028") {
			t.Fatalf("a control character is in %q", markdown)
		}
	})
}

func TestMarkdownOfThousandsOfFindingsFitsAComment(t *testing.T) {
	t.Parallel()
	for name, words := range map[string]string{"short": "orders", "long": strings.Repeat("𝕏", 1024)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			report := &Report{Errors: slices.Repeat([]string{words}, 1000)}
			for _, h := range headings {
				report.Findings = append(report.Findings, slices.Repeat([]Finding{{Kind: h.kind, State: h.state, Name: words, Summary: "Off"}}, 2000)...)
			}
			markdown := report.Markdown()
			if len(markdown) > 65_536 || !utf8.ValidString(markdown) {
				t.Errorf("the report has %d bytes; valid UTF-8: %t", len(markdown), utf8.ValidString(markdown))
			}
			for _, h := range headings {
				_, section, _ := strings.Cut(markdown, "### "+h.title+"\n")
				section, _, _ = strings.Cut(section, "###")
				shown := strings.Count(section, "- Off.")
				if shown == 0 || !strings.Contains(section, count(2000-shown, "finding")+" left out") {
					t.Errorf("%s shows %d findings and does not account for the rest", h.title, shown)
				}
			}
		})
	}
}
