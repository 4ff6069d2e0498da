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
	"terraform-provider-payhook/internal/platform"
)

type endpointsDataSource struct{ gw *connection }

var _ datasource.DataSource = endpointsDataSource{}

type endpointsModel struct {
	Platform  types.String `tfsdk:"platform"`
	SourceID  types.String `tfsdk:"source_id"`
	Name      types.String `tfsdk:"name"`
	Endpoints types.List   `tfsdk:"endpoints"`
}

var endpointTable = table[api.Endpoint]{
	textColumn("id", "The endpoint's id.", func(e api.Endpoint) string { return e.ID }),
	textColumn("name", "Its name.", func(e api.Endpoint) string { return e.Name }),
	textColumn("platform", "Its source's platform.", func(e api.Endpoint) string { return e.Platform }),
	textColumn("source_id", "Its source's id.", func(e api.Endpoint) string { return e.SourceID }),
	textColumn("source_name", "Its source's name.", func(e api.Endpoint) string { return e.SourceName }),
	textColumn("url", "Its URL, without the query, which may hold a credential.", func(e api.Endpoint) string { return platform.RedactURL(e.URL) }),
	flagColumn("enabled", "Whether messages are sent.", func(e api.Endpoint) bool { return e.Enabled }),
	flagColumn("auto_disabled", "Whether the gateway disabled it, and not a person.", func(e api.Endpoint) bool { return e.AutoDisabled }),
	textColumn("disabled_reason", "Why it is disabled. Null while it is enabled.", func(e api.Endpoint) string { return e.DisabledReason }),
	countColumn("pending", "Messages that wait to be sent or retried.", func(e api.Endpoint) int { return e.Health.Pending }),
	countColumn("failed", "Messages that have used up their retries.", func(e api.Endpoint) int { return e.Health.Failed }),
	countColumn("resendable", "The failed messages that a resend would take now.", func(e api.Endpoint) int { return e.Health.Resendable }),
	countColumn("attempts_24h", "Attempts in the last 24 hours.", func(e api.Endpoint) int { return e.Health.Attempts }),
	countColumn("errors_24h", "How many of those failed.", func(e api.Endpoint) int { return e.Health.Errors }),
	{
		"error_rate_24h", schema.Float64Attribute{MarkdownDescription: "Their share, from 0 to 1.", Computed: true},
		func(e api.Endpoint) attr.Value { return types.Float64Value(e.Health.ErrorRate) },
	},
	timeColumn("failing_since", "When the current unbroken run of failures began. Null if there is none.", func(e api.Endpoint) time.Time { return e.Health.FailingSince }),
	textColumn("last_error", "The latest result of that run, in words.", func(e api.Endpoint) string { return e.Health.LastError }),
}

var platformFilter = schema.StringAttribute{
	MarkdownDescription: "Only those of this platform: one of " + inCode(platform.Names()) + ".",
	Optional:            true,
	Validators:          validPlatform,
}

// platformOf is the gateway's spelling of a validated platform, and empty for null.
func platformOf(v types.String) string {
	if p, err := platform.ByName(v.ValueString()); err == nil {
		return p.Name
	}
	return ""
}

func (endpointsDataSource) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = providerName + "_endpoints"
}

func (endpointsDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Every endpoint on the gateway with its health, whether or not this configuration manages it. " +
			"The numbers move with traffic, so use them in `check` blocks: in an output they would make every plan differ.",
		Attributes: map[string]schema.Attribute{
			"platform":  platformFilter,
			"source_id": schema.StringAttribute{MarkdownDescription: "Only those of this source.", Optional: true, Validators: validID},
			"name":      schema.StringAttribute{MarkdownDescription: "Only those of this name, in any letter case.", Optional: true, Validators: validEndpointName},
			"endpoints": endpointTable.listAttribute("The endpoints, oldest first."),
		},
	}
}

func (d endpointsDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	diags := &resp.Diagnostics
	model := decode[endpointsModel](ctx, req.Config.Schema, req.Config.Raw, diags)
	c, ok := d.gw.open(diags)
	if !ok {
		return
	}
	endpoints, err := client.Collect(c.Endpoints(ctx, api.EndpointQuery{
		Platform: platformOf(model.Platform), SourceID: model.SourceID.ValueString(), Name: model.Name.ValueString(), Health: true,
	}))
	if err == nil && len(endpoints) == 0 && !model.SourceID.IsNull() {
		// A check over the endpoints of a mistyped source would pass.
		_, err = d.gw.sources.get(ctx, model.SourceID.ValueString())
	}
	if !failed(diags, "Cannot list the endpoints", err) {
		model.Endpoints = endpointTable.list(endpoints)
		resp.State.Raw = encode(ctx, req.Config.Schema, model, diags)
	}
}
