package provider

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-payhook/internal/api"
)

// Conversions between Terraform's values and the gateway's. A duration or a
// time has many spellings: state keeps the one it has for as long as it means
// what the gateway holds, and a plan ignores a change of spelling.

func known(v attr.Value) bool { return !v.IsNull() && !v.IsUnknown() }

// optionalText is null for empty text.
func optionalText(text string) types.String {
	if text == "" {
		return types.StringNull()
	}
	return types.StringValue(text)
}

// refreshText is the gateway's text, to which null and "" are the same.
func refreshText(prior types.String, remote string) types.String {
	if prior.ValueString() == remote {
		return prior
	}
	return optionalText(remote)
}

func count(n int) types.Int64 { return types.Int64Value(int64(n)) }

// optionalCount is null for zero.
func optionalCount(n int) types.Int64 {
	if n == 0 {
		return types.Int64Null()
	}
	return count(n)
}

// durationOf reads a duration that has passed validation. Null is 0s.
func durationOf(v types.String) api.Duration {
	if !known(v) {
		return 0
	}
	d, _ := api.ParseDuration(v.ValueString())
	return d
}

func sameDuration(a, b types.String) bool { return durationOf(a) == durationOf(b) }

func refreshDuration(prior types.String, remote api.Duration) types.String {
	if known(prior) && durationOf(prior) == remote {
		return prior
	}
	return types.StringValue(remote.String())
}

// scheduleOf is nil for null, which differs from an empty schedule.
func scheduleOf(v types.List) []api.Duration {
	if v.IsNull() {
		return nil
	}
	schedule := []api.Duration{}
	for _, step := range v.Elements() {
		schedule = append(schedule, durationOf(step.(types.String)))
	}
	return schedule
}

func sameSchedule(a, b types.List) bool {
	return !slices.ContainsFunc(a.Elements(), attr.Value.IsUnknown) && slices.Equal(scheduleOf(a), scheduleOf(b))
}

func refreshSchedule(prior types.List, remote []api.Duration) types.List {
	switch {
	case remote == nil:
		return types.ListNull(types.StringType)
	case known(prior) && slices.Equal(scheduleOf(prior), remote):
		return prior
	}
	steps := make([]string, len(remote))
	for i, step := range remote {
		steps[i] = step.String()
	}
	return textList(steps)
}

// parseTime reads an RFC 3339 time, also with a space for its T, or a date, which is midnight UTC.
func parseTime(text string) (time.Time, error) {
	clean := strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, clean); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf(`%q is not a time with a zone: write one such as "2027-01-31T09:00:00+07:00", or a date in UTC such as "2027-01-31"`, text)
}

// timeOf reads a time that has passed validation. Null is the zero time.
func timeOf(v types.String) time.Time {
	t, _ := parseTime(v.ValueString())
	return t
}

func sameTime(a, b types.String) bool { return timeOf(a).Equal(timeOf(b)) }

// timeText is RFC 3339 in UTC to the second, and null for the zero time.
func timeText(t time.Time) types.String {
	if t.IsZero() {
		return types.StringNull()
	}
	return types.StringValue(t.UTC().Format(time.RFC3339))
}

func refreshTime(prior types.String, remote time.Time) types.String {
	if timeOf(prior).Unix() == remote.Unix() {
		return prior
	}
	return timeText(remote)
}

// ignoreSpelling plans the prior value if the planned one means the same.
func ignoreSpelling[V attr.Value](planned, prior V, same func(a, b V) bool) V {
	if known(planned) && known(prior) && same(planned, prior) {
		return prior
	}
	return planned
}

// collection is a list or a set of strings.
type collection interface {
	attr.Value
	Elements() []attr.Value
}

// textsOf is nil for null, which differs from an empty collection.
func textsOf(v collection) []string {
	if v.IsNull() {
		return nil
	}
	texts := []string{}
	for _, element := range v.Elements() {
		texts = append(texts, element.(types.String).ValueString())
	}
	return texts
}

func textElements(texts []string) []attr.Value {
	elements := make([]attr.Value, len(texts))
	for i, text := range texts {
		elements[i] = types.StringValue(text)
	}
	return elements
}

// textList is never null.
func textList(texts []string) types.List {
	return types.ListValueMust(types.StringType, textElements(texts))
}

// optionalTextSet is null for nil.
func optionalTextSet(texts []string) types.Set {
	if texts == nil {
		return types.SetNull(types.StringType)
	}
	return types.SetValueMust(types.StringType, textElements(texts))
}

// inCode lists values for a description: "`a`, `b`".
func inCode[T any](values []T) string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = fmt.Sprintf("`%v`", value)
	}
	return strings.Join(words, ", ")
}
