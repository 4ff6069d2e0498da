package provider

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-payhook/internal/platform"
)

// signatureAttribute is a source's [platform.Layout].
func signatureAttribute(p *platform.Platform) schema.Attribute {
	return schema.SingleNestedAttribute{
		MarkdownDescription: fmt.Sprintf("How %s computes its signature: HMAC-SHA256 over `content`. Payhook does not know the formula, so there is no default; "+
			"take it from the platform's page on verifying webhook signatures. It serves both to verify the platform and to sign for endpoints. "+
			"If requests match another common layout, `payhook_sources` shows the block that would work, as does `payhook verify` for a captured request.", p.Title),
		Required:   true,
		Validators: []validator.Object{signatureRule{}},
		Attributes: map[string]schema.Attribute{
			"content": schema.StringAttribute{
				MarkdownDescription: "What is signed, such as `{timestamp}.{body}`. It must hold `{body}` once, and may hold `{timestamp}`.",
				Required:            true,
			},
			"encoding": schema.StringAttribute{
				MarkdownDescription: "How the signature is written: one of " + inCode(platform.Encodings) + ".",
				Required:            true,
			},
			"prefix": schema.StringAttribute{
				MarkdownDescription: "What comes before the signature in its header, such as `sha256=`.",
				Optional:            true,
			},
			"timestamp_format": schema.StringAttribute{
				MarkdownDescription: "How the timestamp is written: one of " + inCode(platform.TimestampFormats) + ". The first is the default.",
				Optional:            true,
			},
		},
	}
}

type signatureRule struct{}

func (signatureRule) Description(context.Context) string { return "Invalid signature" }

func (r signatureRule) MarkdownDescription(ctx context.Context) string { return r.Description(ctx) }

func (r signatureRule) ValidateObject(ctx context.Context, req validator.ObjectRequest, resp *validator.ObjectResponse) {
	if !whollyKnown(req.ConfigValue) {
		return
	}
	if err := layoutOf(req.ConfigValue).Check(); err != nil {
		resp.Diagnostics.AddAttributeError(req.Path, r.Description(ctx), fmt.Sprintf("%s: %s.", req.Path, err))
	}
}

func whollyKnown(v types.Object) bool {
	for _, part := range v.Attributes() {
		if part.IsUnknown() {
			return false
		}
	}
	return known(v)
}

func layoutOf(v types.Object) platform.Layout {
	parts := v.Attributes()
	text := func(name string) string {
		part, _ := parts[name].(types.String)
		return part.ValueString()
	}
	return platform.Layout{Content: text("content"), Encoding: text("encoding"), Prefix: text("prefix"), TimestampFormat: text("timestamp_format")}
}

// canonical is the same for layouts that sign alike.
func canonical(l platform.Layout) platform.Layout {
	l.Encoding = strings.ToLower(strings.TrimSpace(l.Encoding))
	l.TimestampFormat = cmp.Or(strings.ToLower(strings.TrimSpace(l.TimestampFormat)), platform.TimestampFormats[0])
	return l
}

// sameSignature is false where only one leaves a part out: a plan cannot differ from its configuration in that.
func sameSignature(a, b types.Object) bool {
	others := b.Attributes()
	for name, part := range a.Attributes() {
		if part.IsUnknown() || part.IsNull() != others[name].IsNull() {
			return false
		}
	}
	return canonical(layoutOf(a)) == canonical(layoutOf(b))
}

func refreshSignature(prior types.Object, remote *platform.Layout) types.Object {
	if remote == nil || canonical(layoutOf(prior)) == canonical(*remote) {
		return prior
	}
	parts := map[string]attr.Value{
		"content":          types.StringValue(remote.Content),
		"encoding":         types.StringValue(remote.Encoding),
		"prefix":           optionalText(remote.Prefix),
		"timestamp_format": optionalText(remote.TimestampFormat),
	}
	partTypes := map[string]attr.Type{}
	for name := range parts {
		partTypes[name] = types.StringType
	}
	return types.ObjectValueMust(partTypes, parts)
}
