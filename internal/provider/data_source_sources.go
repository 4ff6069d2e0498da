package provider

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
)

type sourcesDataSource struct{ gw *connection }

var _ datasource.DataSource = sourcesDataSource{}

type sourcesModel struct {
	Platform types.String `tfsdk:"platform"`
	Name     types.String `tfsdk:"name"`
	Sources  types.List   `tfsdk:"sources"`
}

var sourceTable = table[api.Source]{
	textColumn("id", "The source's id.", func(s api.Source) string { return s.ID }),
	textColumn("name", "Its name.", func(s api.Source) string { return s.Name }),
	textColumn("platform", "Its platform.", func(s api.Source) string { return s.Platform }),
	textColumn("ingest_url", "The URL for the platform's dashboard.", func(s api.Source) string { return s.IngestURL }),
	flagColumn("has_secret", "Whether it has a secret, without which it takes no webhook.", func(s api.Source) bool { return s.Secret.Version != 0 }),
	timeColumn("last_event_at", "When the last event came. Null before the first.", func(s api.Source) time.Time { return s.Health.LastEventAt }),
	flagColumn("silent", "Whether no event has come for longer than `expect_event_within`.", func(s api.Source) bool { return s.Health.Silent }),
	countColumn("refused_signatures", "Requests refused in the last 24 hours.", func(s api.Source) int { return s.Health.Refused }),
	{
		"refusals", refusalTable.listAttribute("The same by reason, latest first."),
		func(s api.Source) attr.Value { return refusalTable.list(s.Health.Refusals) },
	},
	countColumn("unrouted_events", "Stored events that no endpoint has received or is going to. Send them with `payhook replay`.", func(s api.Source) int { return s.Health.Unrouted }),
	timeColumn("oldest_unrouted_at", "When the oldest of those came.", func(s api.Source) time.Time { return s.Health.OldestUnrouted }),
	{
		"filtered_events",
		schema.MapAttribute{MarkdownDescription: "Events of the last 90 days that every endpoint's `event_types` left out, by type.", ElementType: types.Int64Type, Computed: true},
		func(s api.Source) attr.Value {
			counts := map[string]attr.Value{}
			for eventType, n := range s.Health.Filtered {
				counts[eventType] = count(n)
			}
			return types.MapValueMust(types.Int64Type, counts)
		},
	},
	{
		"backfill", backfillTable.objectAttribute("The poll for missed payments. Null without an API key."),
		func(s api.Source) attr.Value { return backfillTable.optional(s.Health.Backfill) },
	},
}

var refusalTable = table[api.Refusal]{
	textColumn("reason", "The kind of refusal, such as `bad_signature` or `clock_skew`.", func(r api.Refusal) string { return r.Reason }),
	textColumn("detail", "The latest one in words, with the `signature` block that would match, if any.", func(r api.Refusal) string { return r.Detail }),
	countColumn("count", "How many there were.", func(r api.Refusal) int { return r.Count }),
	timeColumn("last_at", "When the latest one was.", func(r api.Refusal) time.Time { return r.LastAt }),
}

var backfillTable = table[api.BackfillHealth]{
	timeColumn("last_sweep_at", "The end of the last sweep that succeeded.", func(b api.BackfillHealth) time.Time { return b.LastSweepAt }),
	textColumn("error", "Why the latest sweep failed, such as a refused key. Null if it succeeded.", func(b api.BackfillHealth) string { return b.Error }),
	countColumn("waiting", "Paid invoices still within the grace for their real webhook.", func(b api.BackfillHealth) int { return b.Waiting }),
	countColumn("recovered", "Payments delivered by backfill.", func(b api.BackfillHealth) int { return b.Recovered }),
}

func (sourcesDataSource) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = providerName + "_sources"
}

func (sourcesDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Every source on the gateway, with what no plan can see: whether the platform still sends, whether its signatures are accepted, " +
			"and whether its events find an endpoint. Made for `check` blocks, and for finding a source that another configuration manages.",
		Attributes: map[string]schema.Attribute{
			"platform": platformFilter,
			"name":     schema.StringAttribute{MarkdownDescription: "Only those of this name, in any letter case.", Optional: true, Validators: validSourceName},
			"sources":  sourceTable.listAttribute("The sources, oldest first."),
		},
	}
}

func (d sourcesDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	diags := &resp.Diagnostics
	model := decode[sourcesModel](ctx, req.Config.Schema, req.Config.Raw, diags)
	c, ok := d.gw.open(diags)
	if !ok {
		return
	}
	sources, err := client.Collect(c.Sources(ctx, api.SourceQuery{Platform: platformOf(model.Platform), Name: model.Name.ValueString(), Health: true}))
	if !failed(diags, "Cannot list the sources", err) {
		model.Sources = sourceTable.list(sources)
		resp.State.Raw = encode(ctx, req.Config.Schema, model, diags)
	}
}
