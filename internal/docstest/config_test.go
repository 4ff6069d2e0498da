package docstest

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// config is a Terraform configuration that is edited as a reader would: a
// block replaces the one with the same address, or else is added.
type config struct{ blocks []block }

type block struct{ kind, address, text string }

// merge applies a snippet. Two things in it are checked for syntax alone:
// attributes outside a block, and resources of providers that tests do not have.
func (c *config) merge(t *testing.T, name, snippet string) {
	t.Helper()
	file, diags := hclsyntax.ParseConfig([]byte(snippet), name, hcl.InitialPos)
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	for _, b := range file.Body.(*hclsyntax.Body).Blocks {
		if isForeign(b) {
			continue
		}
		text := string(b.Range().SliceBytes(file.Bytes))
		next := block{kind: b.Type, address: strings.Join(b.Labels, "."), text: text}
		if b.Type == "import" || b.Type == "locals" || b.Type == "removed" {
			next.address = text
		}
		c.blocks = slices.DeleteFunc(c.blocks, func(old block) bool { return old.kind == next.kind && old.address == next.address })
		c.blocks = append(c.blocks, next)
	}
}

func isForeign(b *hclsyntax.Block) bool {
	if !slices.Contains([]string{"resource", "data", "ephemeral"}, b.Type) || len(b.Labels) == 0 {
		return false
	}
	provider, _, _ := strings.Cut(b.Labels[0], "_")
	return provider != "payhook" && provider != "terraform"
}

var variableReference = regexp.MustCompile(`\bvar\.(\w+)`)

// declareVariables adds the variables that a snippet leaves to its reader.
func (c *config) declareVariables(t *testing.T) {
	t.Helper()
	for _, match := range variableReference.FindAllStringSubmatch(c.String(), -1) {
		if !slices.ContainsFunc(c.blocks, func(b block) bool { return b.kind == "variable" && b.address == match[1] }) {
			c.merge(t, match[0], `variable "`+match[1]+`" {}`)
		}
	}
}

func (c *config) has(kind string) bool {
	return slices.ContainsFunc(c.blocks, func(b block) bool { return b.kind == kind })
}

func (c *config) String() string {
	var text strings.Builder
	for _, b := range c.blocks {
		text.WriteString(b.text + "\n\n")
	}
	return text.String()
}
