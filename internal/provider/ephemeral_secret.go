package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-payhook/internal/api"
)

type secretEphemeral struct{ gw *connection }

var _ ephemeral.EphemeralResource = secretEphemeral{}

type secretValueModel struct {
	EndpointID types.String `tfsdk:"endpoint_id"`
	Version    types.Int64  `tfsdk:"version"`
	ReadAt     types.String `tfsdk:"read_at"`
	Value      types.String `tfsdk:"value"`
}

func (secretEphemeral) Metadata(_ context.Context, _ ephemeral.MetadataRequest, resp *ephemeral.MetadataResponse) {
	resp.TypeName = providerName + "_secret"
}

func (secretEphemeral) Schema(_ context.Context, _ ephemeral.SchemaRequest, resp *ephemeral.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "The current key of an endpoint of any platform, to hand to a secret store's write-only attribute in the apply that rotates it. " +
			"It reaches neither state nor the plan. Opening it takes an `admin` token.",
		Attributes: map[string]schema.Attribute{
			"endpoint_id": schema.StringAttribute{MarkdownDescription: "The endpoint's id.", Required: true, Validators: validID},
			"version": schema.Int64Attribute{
				MarkdownDescription: "The `version` of the endpoint's secret resource. That reference makes Terraform open this after a rotation, never before.",
				Required:            true,
			},
			"read_at": schema.StringAttribute{
				MarkdownDescription: "Set it to `timestamp()` to open the secret only at apply, so that a `read` token can plan. The value is not used.",
				Optional:            true,
			},
			"value": schema.StringAttribute{MarkdownDescription: "The key, as a receiver holds it.", Computed: true, Sensitive: true},
		},
	}
}

func (r secretEphemeral) Open(ctx context.Context, req ephemeral.OpenRequest, resp *ephemeral.OpenResponse) {
	diags := &resp.Diagnostics
	var model secretValueModel
	diags.Append(req.Config.Get(ctx, &model)...)
	c, ok := r.gw.open(diags)
	if !ok {
		return
	}
	// A refusal must be an error: a null value would be handed on as the secret.
	secret, err := c.EndpointSecret(ctx, model.EndpointID.ValueString())
	if errors.Is(err, api.ErrForbidden) {
		err = fmt.Errorf("%w\n\nTo plan with this token, set read_at = timestamp(): the secret is then opened only at apply", err)
	}
	if failed(diags, "Cannot read the secret", err) {
		return
	}
	const remedy = "version must be the version attribute of this endpoint's secret resource."
	switch wanted := model.Version.ValueInt64(); {
	case secret.Version < wanted:
		diags.AddAttributeError(path.Root("version"), "The endpoint has no such key",
			fmt.Sprintf("Version %d was asked for, but the endpoint is at %d. %s", wanted, secret.Version, remedy))
		return
	case secret.Version > wanted:
		diags.AddAttributeWarning(path.Root("version"), "The endpoint has a newer key",
			fmt.Sprintf("Version %d was asked for, and the value is that of the current one, %d. Unless it was rotated since the plan, %s", wanted, secret.Version, remedy))
	}
	model.Value = types.StringValue(string(secret.Value))
	diags.Append(resp.Result.Set(ctx, model)...)
}
