package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
)

type probeDataSource struct{ gw *connection }

var _ datasource.DataSourceWithValidateConfig = probeDataSource{}

type probeModel struct {
	EndpointID           types.String `tfsdk:"endpoint_id"`
	Platform             types.String `tfsdk:"platform"`
	URL                  types.String `tfsdk:"url"`
	OK                   types.Bool   `tfsdk:"ok"`
	Problem              types.String `tfsdk:"problem"`
	Addresses            types.List   `tfsdk:"addresses"`
	CertificateIssuer    types.String `tfsdk:"certificate_issuer"`
	CertificateExpiresAt types.String `tfsdk:"certificate_expires_at"`
	StatusCode           types.Int64  `tfsdk:"status_code"`
	RedirectsTo          types.String `tfsdk:"redirects_to"`
}

func (probeDataSource) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = providerName + "_endpoint_probe"
}

func (probeDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "What the gateway finds at a receiver's URL: DNS, the certificate and its expiry, and any redirect. It sends no webhook. " +
			"A receiver that fails the probe is no error here: test `ok` in a `check` block or a precondition.",
		Attributes: map[string]schema.Attribute{
			"endpoint_id": schema.StringAttribute{
				MarkdownDescription: "The endpoint whose URL to probe. Give this, or `url` and `platform`.",
				Optional:            true,
				Validators:          append([]validator.String{stringvalidator.ExactlyOneOf(path.MatchRoot("url"))}, validID...),
			},
			"url": schema.StringAttribute{
				MarkdownDescription: "A URL that no endpoint has yet. A `read` token may not probe one.",
				Optional:            true,
				Validators:          []validator.String{stringvalidator.AlsoRequires(path.MatchRoot("platform"))},
			},
			"platform": schema.StringAttribute{
				MarkdownDescription: "The platform whose rules `url` must keep: one of " + inCode(platform.Names()) + ".",
				Optional:            true,
				Validators:          append([]validator.String{stringvalidator.AlsoRequires(path.MatchRoot("url"))}, validPlatform...),
			},
			"ok":                     schema.BoolAttribute{MarkdownDescription: "Whether the probe found nothing that would fail a delivery.", Computed: true},
			"problem":                schema.StringAttribute{MarkdownDescription: "Why a delivery would fail, in words. Null if `ok`.", Computed: true},
			"addresses":              schema.ListAttribute{MarkdownDescription: "The addresses that the name resolves to.", ElementType: types.StringType, Computed: true},
			"certificate_issuer":     schema.StringAttribute{MarkdownDescription: "Who issued the receiver's certificate.", Computed: true},
			"certificate_expires_at": schema.StringAttribute{MarkdownDescription: "When it expires, for `timecmp`.", Computed: true},
			"status_code":            schema.Int64Attribute{MarkdownDescription: "The HTTP status of the reply. Null if there was none.", Computed: true},
			"redirects_to":           schema.StringAttribute{MarkdownDescription: "Where the URL redirects, without the query. Deliveries follow no redirect.", Computed: true},
		},
	}
}

func (probeDataSource) ValidateConfig(ctx context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse) {
	model := decode[probeModel](ctx, req.Config.Schema, req.Config.Raw, &resp.Diagnostics)
	if p, err := platform.ByName(model.Platform.ValueString()); err == nil {
		urlRule(p).check(path.Root("url"), model.URL, &resp.Diagnostics)
	}
}

func (d probeDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	diags := &resp.Diagnostics
	model := decode[probeModel](ctx, req.Config.Schema, req.Config.Raw, diags)
	c, ok := d.gw.open(diags)
	if !ok {
		return
	}
	var probe api.Probe
	var err error
	if model.URL.IsNull() {
		probe, err = c.ProbeEndpoint(ctx, model.EndpointID.ValueString())
	} else {
		probe, err = c.ProbeURL(ctx, api.ProbeRequest{Platform: platformOf(model.Platform), URL: model.URL.ValueString()})
	}
	if failed(diags, "Cannot run the probe", err) {
		return
	}
	model.OK = types.BoolValue(probe.OK)
	model.Problem = optionalText(probe.Problem)
	model.Addresses = textList(probe.Addresses)
	model.CertificateIssuer = optionalText(probe.CertificateIssuer)
	model.CertificateExpiresAt = timeText(probe.CertificateExpiresAt)
	model.StatusCode = optionalCount(probe.StatusCode)
	model.RedirectsTo = optionalText(probe.RedirectsTo)
	resp.State.Raw = encode(ctx, req.Config.Schema, model, diags)
}
