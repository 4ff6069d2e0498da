package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
)

// identity names the one attribute that identifies a resource. Create, Read and
// Update must all set it: OpenTofu and Pulumi fail an update that does not.
type identity struct{ attribute, description string }

var (
	sourceIdentity   = identity{"id", "The source's id. An import also takes its name."}
	endpointIdentity = identity{"id", "The endpoint's id. An import also takes `source-name/endpoint-name`."}
	// A secret and a resend belong to their endpoint.
	perEndpointIdentity = identity{"endpoint_id", endpointIdentity.description}
)

// IdentitySchema is promoted to the resources that embed an identity.
func (i identity) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = identityschema.Schema{Attributes: map[string]identityschema.Attribute{
		i.attribute: identityschema.StringAttribute{Description: i.description, RequiredForImport: true},
	}}
}

func (i identity) identify(target *tfsdk.ResourceIdentity, id string) {
	target.Raw = tftypes.NewValue(target.Raw.Type(), map[string]tftypes.Value{i.attribute: tftypes.NewValue(tftypes.String, id)})
}

// reference is what an import names, by id or by identity.
func (i identity) reference(ctx context.Context, req resource.ImportStateRequest, diags *diag.Diagnostics) string {
	reference := req.ID
	if reference == "" {
		diags.Append(req.Identity.GetAttribute(ctx, path.Root(i.attribute), &reference)...)
	}
	return reference
}

// importEndpoint finds the endpoint that an import names, on any platform if that is empty, and sets the identity.
func (i identity) importEndpoint(ctx context.Context, gw *connection, platform string, req resource.ImportStateRequest, resp *resource.ImportStateResponse) (api.Endpoint, bool) {
	reference := i.reference(ctx, req, &resp.Diagnostics)
	e, err := use(gw, func(c *client.Client) (api.Endpoint, error) { return c.FindEndpoint(ctx, reference, platform) })
	if failed(&resp.Diagnostics, "Cannot find the endpoint to import", err) {
		return e, false
	}
	gw.endpoints.add(e)
	i.identify(resp.Identity, e.ID)
	return e, true
}
