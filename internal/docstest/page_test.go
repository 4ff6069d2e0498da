package docstest

import (
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"terraform-provider-payhook/internal/tftest"
)

// page is a parsed page of the manual.
type page struct {
	name     string
	headings []string
	links    []string
	fences   []fence
}

// fence is a block of code, and the heading above it.
type fence struct{ heading, language, code string }

func (f fence) isHCL() bool { return f.language == "terraform" || f.language == "hcl" }

// manual returns every page.
func manual(t *testing.T) []page {
	t.Helper()
	var pages []page
	for _, name := range append(filesUnder(t, "docs", ".md"), "README.md") {
		pages = append(pages, openPage(t, name))
	}
	return pages
}

func openPage(t *testing.T, name string) page {
	t.Helper()
	source, p, heading := []byte(read(t, name)), page{name: name}, ""
	root := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	check(t, ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			heading = string(node.Lines().Value(source))
			p.headings = append(p.headings, heading)
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.FencedCodeBlock:
			p.fences = append(p.fences, fence{heading, string(node.Language(source)), string(node.Lines().Value(source))})
		}
		return ast.WalkContinue, nil
	}))
	return p
}

// generated reports whether tfplugindocs made the page from schemas and examples.
func (p page) generated() bool { return slices.Contains(p.headings, "Example Usage") }

// hcl returns the first block of configuration under the heading.
func (p page) hcl(t *testing.T, heading string) string {
	t.Helper()
	i := slices.IndexFunc(p.fences, func(f fence) bool { return f.heading == heading && f.isHCL() })
	if i < 0 {
		t.Fatalf("%s has no configuration under %q", p.name, heading)
	}
	return p.fences[i].code
}

// Each snippet is added to the quickstart, and to the snippets above it on its page.
func TestSnippetsAreValid(t *testing.T) {
	for _, p := range manual(t) {
		if p.generated() || !slices.ContainsFunc(p.fences, fence.isHCL) {
			continue
		}
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			w, c := tftest.New(t, ""), quickstart(t)
			w.Write("versions.tf", "")
			for _, f := range p.fences {
				// TestQueryAdoptsAGateway runs the list blocks, which need a file of their own.
				if f.isHCL() && !strings.HasPrefix(f.code, "list ") {
					c.merge(t, f.heading, f.code)
					c.declareVariables(t)
					validate(t, w, c)
				}
			}
		})
	}
}
