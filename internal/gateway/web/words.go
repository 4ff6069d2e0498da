package web

import (
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
)

func (h *Handler) templateFuncs() template.FuncMap {
	return template.FuncMap{
		"asset":       h.assets.link,
		"ago":         func(t time.Time) string { return relative(t, h.store.Now()) },
		"clock":       func(t time.Time) string { return t.UTC().Format(time.DateTime) },
		"iso":         func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"number":      number,
		"number64":    humanize.Comma,
		"plural":      plural,
		"sentence":    sentence,
		"join":        strings.Join,
		"status":      func(s api.Status) badge { return statusBadges[s] },
		"eventTitle":  eventTitle,
		"bulkLimit":   func() int { return api.BulkResendsPerHour },
		"singleLimit": func() int { return api.SingleResendsPerHour },
		"maxBatch":    func() int { return api.MaxBatch },
	}
}

// badge is a state in a word. Tone is its class in the style sheet.
type badge struct{ Word, Tone string }

var statusBadges = map[api.Status]badge{
	api.Pending:   {"Pending", "warn"},
	api.Delivered: {"Delivered", "good"},
	api.Failed:    {"Failed", "bad"},
	api.Cancelled: {"Cancelled", "quiet"},
}

func number(n int) string { return humanize.Comma(int64(n)) }

func plural(n int, noun string) string { return count{N: n}.of(noun) }

// count is a number of things, counted no further than Limit if that is set.
type count struct{ N, Limit int }

func (c count) String() string {
	if c.Limit > 0 && c.N > c.Limit {
		return number(c.Limit) + "+"
	}
	return number(c.N)
}

func (c count) of(noun string) string {
	if c.N != 1 {
		noun += "s"
	}
	return c.String() + " " + noun
}

// percent never rounds to none or all what is neither.
func percent(part, whole int) string {
	switch {
	case whole == 0:
		return "–"
	case part == 0:
		return "0%"
	case part == whole:
		return "100%"
	case part*1000 < whole:
		return "<0.1%"
	default:
		return fmt.Sprintf("%.1f%%", min(100*float64(part)/float64(whole), 99.9))
	}
}

// relative is "5 min ago" or "in 2 h".
func relative(t, now time.Time) string {
	var span string
	switch d := t.Sub(now).Abs(); {
	case d < time.Second:
		return "now"
	case d < time.Minute:
		span = fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		span = fmt.Sprintf("%d min", d.Round(time.Minute)/time.Minute)
	case d < 48*time.Hour:
		span = fmt.Sprintf("%d h", d.Round(time.Hour)/time.Hour)
	default:
		span = fmt.Sprintf("%d days", d.Round(24*time.Hour)/(24*time.Hour))
	}
	if t.After(now) {
		return "in " + span
	}
	return span + " ago"
}

// sentence sets an error's text as prose. A first word that may be a name or an id keeps its case.
func sentence(text string) string {
	first, rest, _ := strings.Cut(text, " ")
	if first != "" && strings.Trim(first, "abcdefghijklmnopqrstuvwxyz") == "" {
		text = strings.ToUpper(first[:1]) + first[1:] + " " + rest
	}
	return strings.TrimSuffix(text, ".") + "."
}

// eventTitle names an event by its type, or else by what it must be.
func eventTitle(eventType string, p *platform.Platform) string {
	switch {
	case eventType != "":
		return eventType
	case p != nil && !p.HasEventTypes:
		return "Paid invoice"
	default:
		return "Event without a type"
	}
}
