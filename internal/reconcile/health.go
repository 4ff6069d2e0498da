package reconcile

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
)

// Health reports on sources and endpoints, which must have their health, with no regard to any configuration.
func Health(sources []api.Source, endpoints []api.Endpoint) *Report {
	report := newReport()
	report.addHealth(sources, endpoints)
	report.finish()
	return report
}

func (r *Report) addHealth(sources []api.Source, endpoints []api.Endpoint) {
	for _, source := range sources {
		if !source.Deleted {
			r.Sources++
		}
		r.Findings = append(r.Findings, sourceFindings(source)...)
	}
	r.Endpoints = len(endpoints)
	for _, endpoint := range endpoints {
		r.Findings = append(r.Findings, endpointFindings(endpoint)...)
	}
}

// reportHealth adds what no plan can see.
func (p *pass) reportHealth(ctx context.Context, found *survey) error {
	p.report.addHealth(found.sources, found.endpoints)
	strangers := slices.DeleteFunc(found.strangers, func(e api.Endpoint) bool {
		return slices.ContainsFunc(p.config.ManagedElsewhere, func(name string) bool {
			name = strings.TrimSpace(name)
			return name == e.ID || strings.EqualFold(name, nameOf(e))
		})
	})
	findings, err := mapConcurrently(ctx, strangers, readers, p.unmanaged)
	if err == nil {
		p.add(findings...)
	}
	return err
}

func nameOf(e api.Endpoint) string { return e.SourceName + "/" + e.Name }

var plainWord = regexp.MustCompile(`^\w[\w./-]*$`)

// argument names something in a command that people paste into a shell: by id, if its name would need quoting.
func argument(name, id string) string {
	if plainWord.MatchString(name) {
		return name
	}
	return id
}

func (p *pass) unmanaged(ctx context.Context, e api.Endpoint) (Finding, error) {
	history, err := p.history(ctx, e.ID)
	f := Finding{
		Kind: Unmanaged, State: Open, Name: nameOf(e), ID: e.ID,
		Summary: "No configuration manages it", Details: []string{platform.RedactURL(e.URL)},
		Remedy: "Import it or delete it. If another configuration manages it, name that with --dir, or the endpoint with --managed-elsewhere",
	}
	if f.By = authorOf(history.latest(did("create"))); f.By != nil {
		f.Summary += ". It was created"
	}
	return f, err
}

func endpointFindings(e api.Endpoint) (findings []Finding) {
	health := e.Health
	add := func(f Finding) {
		f.Name, f.ID = nameOf(e), e.ID
		findings = append(findings, f)
	}
	switch {
	case !e.Enabled && (e.AutoDisabled || health.Pending > 0):
		f := Finding{Kind: Disabled, State: Note, Count: health.Pending, Summary: "It is switched off, with " + count(health.Pending, "message") + " waiting"}
		if e.AutoDisabled {
			f.State, f.Details, f.Remedy = Open, []string{e.DisabledReason}, "Repair the receiver, then switch the endpoint on with an apply"
		}
		add(f)
	case e.Enabled && !health.FailingSince.IsZero():
		f := Finding{
			Kind: Failing, State: Open, Count: health.Pending, Details: []string{health.LastError},
			Summary: fmt.Sprintf("Every attempt since %s has failed, and it has %s waiting", when(health.FailingSince), count(health.Pending, "message")),
			Remedy:  "Check the receiver", Command: "payhook endpoints probe " + argument(nameOf(e), e.ID),
		}
		if health.Pending+health.Failed == 0 {
			f.State = Note // Nothing is owed, and only the next event can end the run.
		}
		add(f)
	}
	if health.Failed > 0 {
		f := Finding{
			Kind: FailedMessages, State: Open, Count: health.Failed, Summary: count(health.Failed, "message") + " failed",
			Remedy: "Once the receiver works", Command: "payhook resend " + argument(nameOf(e), e.ID),
		}
		if old := health.Failed - health.Resendable; e.Enabled && old > 0 {
			f.Summary += fmt.Sprintf("; a resend cannot take %s, which a replay can", count(old, "old one"))
		}
		if health.Quota.BulkRemaining == 0 {
			f.Summary += ". The hour's bulk resends are spent until " + when(health.Quota.BulkRetryAt)
		}
		add(f)
	}
	if health.Resending > 0 {
		// They may all fail again, so a pass is not clean until they have arrived.
		add(Finding{Kind: Resend, State: Open, Count: health.Resending, Summary: count(health.Resending, "message") + " still to go"})
	}
	return findings
}

func sourceFindings(s api.Source) (findings []Finding) {
	health := s.Health
	add := func(f Finding) {
		f.State, f.Name, f.ID = Open, s.Name, s.ID
		findings = append(findings, f)
	}
	if health.Unrouted > 0 {
		f := Finding{
			Kind: Unrouted, Count: health.Unrouted,
			Summary: fmt.Sprintf("No endpoint has received %s, the oldest from %s", count(health.Unrouted, "event"), when(health.OldestUnrouted)),
			Remedy:  "Dismiss them, or replay them to an endpoint",
			Command: "payhook replay ENDPOINT --since " + health.OldestUnrouted.UTC().Format(time.RFC3339),
		}
		if s.Deleted {
			f.Summary = "The source was deleted. " + f.Summary
			f.Remedy = "Dismiss them, or create the source again and replay them to an endpoint"
		}
		add(f)
	}
	if s.Deleted {
		return findings
	}
	if health.Refused > 0 {
		f := Finding{
			Kind: RefusedSignatures, Count: health.Refused, Summary: count(health.Refused, "request") + " refused in the last 24 hours",
			Remedy: "Compare the source's secret and signature settings with the platform's",
		}
		for _, refusal := range health.Refusals {
			f.Details = append(f.Details, fmt.Sprintf("%d × %s", refusal.Count, refusal.Detail))
		}
		add(f)
	}
	if health.Silent {
		f := Finding{Kind: Silent, Summary: "No event has come yet", Remedy: "Check that the webhook is switched on in the platform's dashboard, with the source's ingest_url"}
		if !health.LastEventAt.IsZero() {
			f.Summary = "No event has come since " + when(health.LastEventAt)
		}
		f.Summary += "; one is expected within " + s.ExpectEventWithin.String()
		add(f)
	}
	if health.Backfill != nil && health.Backfill.Error != "" {
		add(Finding{Kind: BackfillError, Summary: "The poll for missed payments fails", Details: []string{health.Backfill.Error}})
	}
	return findings
}
