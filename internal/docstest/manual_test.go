package docstest

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"terraform-provider-payhook/internal/system/rig"
	"terraform-provider-payhook/internal/tftest"
)

var notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)

func anchor(heading string) string {
	return strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, p := range manual(t) {
		for _, link := range p.links {
			file, fragment, _ := strings.Cut(link, "#")
			if strings.Contains(file, ":") || p.generated() && file == "" {
				continue
			}
			target := p.name
			if file != "" {
				target = path.Join(path.Dir(p.name), file)
			}
			if _, err := os.Stat(filepath.Join(tftest.Root(t), target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", p.name, link)
			} else if fragment != "" && !slices.ContainsFunc(openPage(t, target).headings, func(h string) bool { return anchor(h) == fragment }) {
				t.Errorf("%s links to %s, which has no such heading", p.name, link)
			}
		}
	}
}

var (
	// commandLine matches a line that runs payhook: its first words, and the rest up to a pipe or a comment.
	commandLine = regexp.MustCompile(`(?m)^ *(?:\$ )?(?:\w+=\S* )*payhook((?: [a-z][a-z-]*){1,2})([^|#\n]*)`)
	longFlag    = regexp.MustCompile(` (--[a-z-]+)`)
)

func TestCommandsAndFlagsExist(t *testing.T) {
	payhook, checked := rig.Config{Binary: tftest.Payhook(t)}, 0
	for _, p := range manual(t) {
		for _, f := range p.fences {
			if f.language != "sh" && f.language != "console" {
				continue
			}
			for _, match := range commandLine.FindAllStringSubmatch(strings.ReplaceAll(f.code, "\\\n", " "), -1) {
				checked++
				help, err := rig.Output(payhook.Command(t.Context(), append(strings.Fields(match[1]), "--help")...))
				// Only a command that takes no subcommand has a usage line without [command].
				if err != nil || strings.Contains(help, "[command]") {
					t.Errorf("%s: %q is no command", p.name, strings.TrimSpace(match[0]))
					continue
				}
				for _, flag := range longFlag.FindAllStringSubmatch(match[2], -1) {
					if !strings.Contains(help, " "+flag[1]+" ") {
						t.Errorf("%s: %q has no flag %s", p.name, strings.TrimSpace(match[0]), flag[1])
					}
				}
			}
		}
	}
	if checked == 0 {
		t.Error("found no command in the manual")
	}
}

func TestOperationsListsEveryFlagOfServe(t *testing.T) {
	help, err := rig.Output(rig.Config{Binary: tftest.Payhook(t)}.Command(t.Context(), "serve", "--help"))
	check(t, err)
	text := read(t, "docs/operations.md")
	for _, flag := range longFlag.FindAllStringSubmatch(help, -1) {
		if flag[1] != "--help" && !strings.Contains(text, "`"+flag[1]+"`") {
			t.Errorf("docs/operations.md does not describe %s", flag[1])
		}
	}
}
