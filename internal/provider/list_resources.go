package provider

import (
	"context"
	"fmt"
	"iter"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
)

// The resources are their own list resources, for terraform query.
var (
	_ list.ListResource = (*sourceResource)(nil)
	_ list.ListResource = (*endpointResource)(nil)
	_ list.ListResource = (*secretResource)(nil)
)

type listFilter struct {
	Name       types.String `tfsdk:"name"`
	SourceName types.String `tfsdk:"source_name"`
}

func (r *sourceResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: fmt.Sprintf("Lists the gateway's sources on %s, for `terraform query`. Importing one changes no secret.", r.platform.Title),
		Attributes: map[string]schema.Attribute{
			"name": schema.StringAttribute{MarkdownDescription: "Only the source of this name, in any letter case.", Optional: true, Validators: validSourceName},
		},
	}
}

func (r *sourceResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	var diags diag.Diagnostics
	filter := decode[listFilter](ctx, req.Config.Schema, req.Config.Raw, &diags)
	c, ok := r.gw.open(&diags)
	if !ok {
		stream.Results = list.ListResultsStreamDiagnostics(diags)
		return
	}
	sources := c.Sources(ctx, api.SourceQuery{Platform: r.platform.Name, Name: filter.Name.ValueString()})
	stream.Results = listResults(ctx, req, r.identity, sources, func(s api.Source) (string, string, sourceModel) {
		return s.ID, s.Name, sourceModel{}.refreshed(s)
	})
}

func (r *endpointResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = endpointListSchema(fmt.Sprintf("Lists the gateway's endpoints for %s, for `terraform query`.", r.platform.Title))
}

func (r *endpointResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	stream.Results = listPerEndpoint(ctx, req, r.gw, r.platform, r.identity, endpointModel{}.refreshed)
}

func (r *secretResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = endpointListSchema(fmt.Sprintf("Lists the secret of each of the gateway's endpoints for %s, for `terraform query`. "+
		"It reads no key, and importing one changes none.", r.platform.Title))
}

func (r *secretResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	stream.Results = listPerEndpoint(ctx, req, r.gw, r.platform, r.identity, adoptedSecret)
}

func endpointListSchema(description string) schema.Schema {
	return schema.Schema{
		MarkdownDescription: description,
		Attributes: map[string]schema.Attribute{
			"source_name": schema.StringAttribute{MarkdownDescription: "Only endpoints of the source of this name, in any letter case.", Optional: true, Validators: validSourceName},
			"name":        schema.StringAttribute{MarkdownDescription: "Only endpoints of this name, in any letter case.", Optional: true, Validators: validEndpointName},
		},
	}
}

func listPerEndpoint[M any](ctx context.Context, req list.ListRequest, gw *connection, p *platform.Platform, id identity, model func(api.Endpoint) M) iter.Seq[list.ListResult] {
	var diags diag.Diagnostics
	filter := decode[listFilter](ctx, req.Config.Schema, req.Config.Raw, &diags)
	c, ok := gw.open(&diags)
	if !ok {
		return list.ListResultsStreamDiagnostics(diags)
	}
	endpoints := c.Endpoints(ctx, api.EndpointQuery{Platform: p.Name, SourceName: filter.SourceName.ValueString(), Name: filter.Name.ValueString()})
	return listResults(ctx, req, id, endpoints, func(e api.Endpoint) (string, string, M) { return e.ID, fullName(e), model(e) })
}

// listResults streams items, and warns if the list block's limit leaves some out: its default is only 100.
func listResults[T, M any](ctx context.Context, req list.ListRequest, id identity, items iter.Seq2[T, error], describe func(T) (id, name string, model M)) iter.Seq[list.ListResult] {
	return func(yield func(list.ListResult) bool) {
		// Terraform stops reading at the limit, so the warning rides on the last result.
		var results int64
		var held *list.ListResult
		for item, err := range items {
			if held != nil && err == nil && results == req.Limit {
				held.Diagnostics.AddWarning("The list is incomplete", fmt.Sprintf("It stops at its limit of %d. Raise limit in the list block.", req.Limit))
				break
			}
			if held != nil && !yield(*held) {
				return
			}
			held = new(req.NewListResult(ctx))
			if failed(&held.Diagnostics, "Cannot list the gateway's resources", err) {
				break
			}
			key, name, model := describe(item)
			held.DisplayName = name
			id.identify(held.Identity, key)
			if req.IncludeResource {
				held.Resource.Raw = encode(ctx, req.ResourceSchema, model, &held.Diagnostics)
			}
			results++
		}
		if held != nil {
			yield(*held)
		}
	}
}
