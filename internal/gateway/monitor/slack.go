package monitor

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"terraform-provider-payhook/internal/gateway/store"
)

// slackMessage is the body of an incoming webhook.
type slackMessage struct {
	Text string `json:"text"`
}

const (
	maxQuotedRunes  = 400
	maxLinesPerKind = 5
	// lateAfter is the age from which a line says when it happened.
	lateAfter = 2 * time.Minute
)

var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'")

// quoted sets text that is not ours as code, in which it cannot mention, link, format or start a line.
func quoted(text string) string {
	text = strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, text)
	if runes := []rune(text); len(runes) > maxQuotedRunes {
		text = string(runes[:maxQuotedRunes]) + "…"
	}
	return "`" + slackEscapes.Replace(text) + "`"
}

// summaries words the lines of each kind that a message has no room for.
var summaries = []struct{ kind, text string }{
	{failing, "failing"}, {disabled, "disabled"}, {enabled, "enabled again"}, {recovered, "recovered"},
	{refusing, "refusing signatures"}, {backfillTopic, "found by backfill"},
}

// compose makes one message of notices, in their order. However many they are, it is short.
func compose(notices []store.Notice, now time.Time) slackMessage {
	var lines []string
	counts := map[string]int{}
	for _, n := range notices {
		if counts[n.Kind]++; counts[n.Kind] > maxLinesPerKind {
			continue
		}
		line := "Payhook: " + n.Line
		if now.Sub(n.At()) > lateAfter {
			line += " (" + n.At().Format("2 Jan 15:04 UTC") + ")"
		}
		lines = append(lines, line)
	}
	for _, s := range summaries {
		if more := counts[s.kind] - maxLinesPerKind; more > 0 {
			lines = append(lines, fmt.Sprintf("…and %d more %s: see `payhook status`.", more, s.text))
		}
	}
	return slackMessage{strings.Join(lines, "\n")}
}
