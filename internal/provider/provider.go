// Package provider is the Terraform provider. The source, endpoint and secret
// resources are each written once, and registered for every platform.
package provider

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/platform"
)

const providerName = "payhook"

func typeName(p *platform.Platform, kind string) string {
	return providerName + "_" + p.Name + "_" + kind
}

// platformResource is the part of a source, endpoint or secret that binds it to one platform.
type platformResource struct {
	identity
	gw       *connection
	platform *platform.Platform
	kind     string
}

func (r platformResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = typeName(r.platform, r.kind)
}

// payhookProvider hands every type the same connection, which Configure fills in.
type payhookProvider struct{ gw *connection }

var (
	_ provider.ProviderWithActions            = payhookProvider{}
	_ provider.ProviderWithEphemeralResources = payhookProvider{}
	_ provider.ProviderWithFunctions          = payhookProvider{}
	_ provider.ProviderWithListResources      = payhookProvider{}
)

// New returns an unconfigured provider.
func New() provider.Provider { return payhookProvider{gw: newConnection()} }

type providerModel struct {
	URL    types.String `tfsdk:"url"`
	Token  types.String `tfsdk:"token"`
	CAFile types.String `tfsdk:"ca_file"`
}

func (payhookProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = providerName, api.Release
}

func (payhookProvider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Manages payment webhooks on a Payhook gateway: sources, endpoints, secrets and their rotation, and the resending of failed messages. " +
			"Validating, and planning new resources, need no gateway.",
		Attributes: map[string]schema.Attribute{
			"url": schema.StringAttribute{
				MarkdownDescription: "The gateway's address, with or without `/v1`. It must be `https` unless it is on loopback. Defaults to `PAYHOOK_URL`.",
				Optional:            true,
			},
			"token": schema.StringAttribute{
				MarkdownDescription: "An `admin` token to apply; a `read` token is enough to plan. Defaults to `PAYHOOK_TOKEN`. " +
					"Use that or an ephemeral variable, since any other value reaches the plan file.",
				Optional:  true,
				Sensitive: true,
			},
			"ca_file": schema.StringAttribute{
				MarkdownDescription: "A PEM file of certificate authorities to trust for the gateway, beside the system's. Defaults to `PAYHOOK_CA_FILE`.",
				Optional:            true,
			},
		},
	}
}

// Configure does no I/O. A wrong setting is an error now; a missing or unknown one, when the gateway is first needed.
func (p payhookProvider) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	if !req.Config.Raw.IsFullyKnown() {
		p.gw.client, p.gw.unusable = nil, errors.New("the provider's settings are not known until apply: create what they depend on first, with -target")
		return
	}
	model := decode[providerModel](ctx, req.Config.Schema, req.Config.Raw, &resp.Diagnostics)
	setting := func(v types.String, variable string) string {
		return cmp.Or(strings.TrimSpace(v.ValueString()), strings.TrimSpace(os.Getenv(variable)))
	}
	config := client.Config{
		URL:       setting(model.URL, "PAYHOOK_URL"),
		Token:     api.Secret(setting(model.Token, "PAYHOOK_TOKEN")),
		CAFile:    setting(model.CAFile, "PAYHOOK_CA_FILE"),
		UserAgent: "terraform-provider-payhook/" + api.Release,
	}
	c, err := client.New(config)
	p.gw.client, p.gw.unusable = c, nil
	if err == nil {
		return
	}
	// Not wrapped: its field is the provider's url, which a resource would take for its own.
	p.gw.unusable = errors.New("the provider's " + err.Error())
	if _, urlErr := client.ParseURL(config.URL); config.URL != "" && (urlErr != nil || config.Token != "") {
		failed(&resp.Diagnostics, "Invalid provider configuration", err)
	}
}

func (p payhookProvider) Resources(context.Context) []func() resource.Resource {
	resources := []resource.Resource{newResendResource(p.gw)}
	for _, r := range p.perPlatform() {
		resources = append(resources, r)
	}
	return factories(resources...)
}

func (p payhookProvider) ListResources(context.Context) []func() list.ListResource {
	var lists []list.ListResource
	for _, r := range p.perPlatform() {
		lists = append(lists, r)
	}
	return factories(lists...)
}

type listableResource interface {
	resource.Resource
	list.ListResource
}

func (p payhookProvider) perPlatform() []listableResource {
	var resources []listableResource
	for _, rules := range platform.All() {
		resources = append(resources, newSourceResource(p.gw, rules), newEndpointResource(p.gw, rules), newSecretResource(p.gw, rules))
	}
	return resources
}

func (p payhookProvider) DataSources(context.Context) []func() datasource.DataSource {
	return factories[datasource.DataSource](failedMessagesDataSource(p), endpointsDataSource(p), sourcesDataSource(p), probeDataSource(p))
}

func (p payhookProvider) EphemeralResources(context.Context) []func() ephemeral.EphemeralResource {
	return factories[ephemeral.EphemeralResource](secretEphemeral(p))
}

func (p payhookProvider) Actions(context.Context) []func() action.Action {
	return factories[action.Action](resendFailedAction(p), sendTestAction(p))
}

func (payhookProvider) Functions(context.Context) []func() function.Function {
	return factories[function.Function](urlProblemsFunction{})
}

// factories shares one instance of each type among all requests.
func factories[T any](instances ...T) []func() T {
	made := make([]func() T, len(instances))
	for i, instance := range instances {
		made[i] = func() T { return instance }
	}
	return made
}
