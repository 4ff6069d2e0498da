package main

import (
	"fmt"
	"io"
	"regexp"
	"strings"
)

// Terminal styles.
const (
	bold   = "1"
	dim    = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

// narrator writes the demo's output.
type narrator struct {
	out    io.Writer
	colour bool
	steps  int
	// warnings puts the CLI's warnings in excerpts.
	warnings bool
}

func (n *narrator) line(style, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if n.colour && style != "" {
		text = "\x1b[" + style + "m" + text + "\x1b[0m"
	}
	_, _ = io.WriteString(n.out, text+"\n")
}

func (n *narrator) step(title string) {
	n.steps++
	n.line(bold, "\n%d. %s", n.steps, title)
}

func (n *narrator) say(format string, args ...any) { n.line("", "   "+format, args...) }

func (n *narrator) command(words ...string) { n.line(cyan, "   $ %s", strings.Join(words, " ")) }

var (
	// outcome matches the lines in which the CLI says what it will do, or did.
	outcome = regexp.MustCompile(`^(  # \S+ will be updated|Plan: |Apply complete|No changes\.|\S+: Creation complete|\w+_ingest_url = ")`)
	// resourceID ends a line of progress.
	resourceID = regexp.MustCompile(` after \S+ \[id=.*$`)
)

// excerpt quotes the CLI's outcome lines, and its errors and warnings without their source listings.
func (n *narrator) excerpt(output string) {
	paragraphs := strings.Split(strings.ReplaceAll(output, "\n\n\n", "\n\n"), "\n\n")
	explain := false
	for _, paragraph := range paragraphs {
		paragraph = strings.Trim(paragraph, "\n")
		switch {
		case strings.HasPrefix(paragraph, "Error: "):
			n.quote(red, paragraph)
			explain = true
		case strings.HasPrefix(paragraph, "Warning: ") && n.warnings:
			n.quote(yellow, paragraph)
			explain = true
		case explain && !strings.HasPrefix(paragraph, " "):
			n.quote(dim, "  "+strings.ReplaceAll(paragraph, "\n", "\n  "))
			explain = false
		default:
			for line := range strings.SplitSeq(paragraph, "\n") {
				if outcome.MatchString(line) {
					n.quote("", resourceID.ReplaceAllString(strings.TrimSpace(line), ""))
				}
			}
		}
	}
}

func (n *narrator) quote(style, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		n.line(style, "     %s", line)
	}
}
