package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
)

func sourcesCommand() *cobra.Command {
	return group("sources", "List and inspect sources", sourcesList(), sourcesShow(), sourcesUnrouted())
}

func sourcesList() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List sources and their ingest URLs", Example: "  payhook sources list"}
	return remote(cmd, func(ctx context.Context, s session, _ []string) error {
		sources, _, err := client.Take(s.client.Sources(ctx, api.SourceQuery{Health: true, Deleted: true}), 0)
		if err != nil {
			return err
		}
		return s.show(sources, func() { s.sources(sources) })
	})
}

// sources prints a table of sources that have their health.
func (p *printer) sources(list []api.Source) {
	table(p, "sources", "SOURCE,PLATFORM,LAST EVENT,REFUSED 24H,UNROUTED,INGEST URL", list, func(s api.Source) []string {
		if s.Deleted {
			s.IngestURL = "deleted; its id is " + s.ID
		}
		return []string{s.Name, s.Platform, moment(s.Health.LastEventAt), number(s.Health.Refused), number(s.Health.Unrouted), s.IngestURL}
	})
}

func sourcesShow() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show SOURCE", Short: "Show a source, and why requests to it were refused", Example: "  payhook sources show shop",
		Args: takes(1, 1), ValidArgsFunction: first(completeSources),
	}
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		source, err := s.client.FindSource(ctx, args[0], "")
		if err == nil {
			source, err = s.client.SourceWithHealth(ctx, source.ID)
		}
		if err != nil {
			return err
		}
		return s.show(source, func() { s.source(source) })
	})
}

func (p *printer) source(s api.Source) {
	h := s.Health
	fields := []string{
		"Source", s.Name, "ID", s.ID, "Platform", s.Platform, "Description", s.Description, "Ingest URL", s.IngestURL,
		"Secret", describeSecret(s.Secret), "Last event", moment(h.LastEventAt),
		"Silent", onlyIf(h.Silent, "for longer than "+s.ExpectEventWithin.String()),
		"Unrouted", onlyIf(h.Unrouted > 0, plural(h.Unrouted, "event")+", the oldest from "+moment(h.OldestUnrouted)),
	}
	if s.Signature != nil {
		fields = append(fields, "Signature", s.Signature.String())
	}
	for _, eventType := range slices.Sorted(maps.Keys(h.Filtered)) {
		fields = append(fields, "Filtered", number(h.Filtered[eventType])+" of "+eventType)
	}
	for _, r := range h.Refusals {
		fields = append(fields, "Refused", fmt.Sprintf("%s, last at %s: %s", plural(r.Count, "request"), moment(r.LastAt), r.Detail))
	}
	if b := h.Backfill; b != nil {
		fields = append(fields, "Backfill", fmt.Sprintf("%d recovered, %d within the grace", b.Recovered, b.Waiting),
			"Last sweep", moment(b.LastSweepAt), "Backfill error", b.Error)
	}
	p.fields(fields...)
}

func sourcesUnrouted() *cobra.Command {
	cmd := &cobra.Command{
		Use: "unrouted SOURCE", Short: "List the events that no endpoint has received", Example: "  payhook sources unrouted shop",
		Args: takes(1, 1), ValidArgsFunction: first(completeSources),
	}
	limit := limitFlag(cmd)
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		id, err := s.sourceID(ctx, args[0])
		if err != nil {
			return err
		}
		events, cut, err := client.Take(s.client.Unrouted(ctx, id, pageFor(*limit)), *limit)
		if err != nil {
			return err
		}
		defer s.more(cut)
		return s.show(events, func() {
			table(s.printer, "unrouted events", "ID,RECEIVED,TYPE,WEBHOOK ID,REFERENCE", events, func(e api.Event) []string {
				return []string{e.ID, moment(e.ReceivedAt), e.EventType, e.WebhookID, e.Reference}
			})
		})
	})
}
