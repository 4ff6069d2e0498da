// Command vault is a provider for tests. Its one resource stands for a secret
// store: it writes a write-only value to a file.
package main

import (
	"context"
	"log"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
)

func main() {
	options := providerserver.ServeOpts{Address: "terraform.local/test/vault"}
	if err := providerserver.Serve(context.Background(), func() provider.Provider { return vault{} }, options); err != nil {
		log.Fatal(err)
	}
}

type vault struct{}

func (vault) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "vault"
}
func (vault) Schema(context.Context, provider.SchemaRequest, *provider.SchemaResponse)          {}
func (vault) Configure(context.Context, provider.ConfigureRequest, *provider.ConfigureResponse) {}
func (vault) DataSources(context.Context) []func() datasource.DataSource                        { return nil }
func (vault) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{func() resource.Resource { return secret{} }}
}

type secret struct{}

func (secret) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "vault_secret"
}

func (secret) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{
		"file":             schema.StringAttribute{Required: true},
		"value_wo":         schema.StringAttribute{Required: true, WriteOnly: true, Sensitive: true},
		"value_wo_version": schema.Int64Attribute{Required: true},
	}
}

func (secret) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	resp.State.Raw, resp.Diagnostics = req.Plan.Raw, store(ctx, req.Config)
}

func (secret) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	resp.State.Raw, resp.Diagnostics = req.Plan.Raw, store(ctx, req.Config)
}

func (secret) Read(context.Context, resource.ReadRequest, *resource.ReadResponse)       {}
func (secret) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {}

func store(ctx context.Context, config tfsdk.Config) diag.Diagnostics {
	var model struct {
		File    string `tfsdk:"file"`
		Value   string `tfsdk:"value_wo"`
		Version int64  `tfsdk:"value_wo_version"`
	}
	diags := config.Get(ctx, &model)
	if err := os.WriteFile(model.File, []byte(model.Value), 0o600); err != nil {
		diags.AddError("Cannot store the secret", err.Error())
	}
	return diags
}
