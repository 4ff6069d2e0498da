package provider

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
)

// progressInterval keeps a resend of an hour to a few hundred lines.
const progressInterval = 10 * time.Second

type resendFailedAction struct{ gw *connection }

var _ action.Action = resendFailedAction{}

type resendFailedModel struct {
	EndpointID types.String `tfsdk:"endpoint_id"`
	MessageIDs types.List   `tfsdk:"message_ids"`
	Wait       types.Bool   `tfsdk:"wait"`
}

func (resendFailedAction) Metadata(_ context.Context, _ action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = providerName + "_resend_failed"
}

func (resendFailedAction) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Resends an endpoint's failed messages when invoked. " + resendRules +
			" Actions need Terraform 1.14 or later; the `payhook_resend` resource does the same job without them.",
		Attributes: map[string]schema.Attribute{
			"endpoint_id": schema.StringAttribute{MarkdownDescription: "The id of an endpoint of any platform.", Required: true, Validators: validID},
			"message_ids": schema.ListAttribute{MarkdownDescription: messageIDsDescription, ElementType: types.StringType, Optional: true, Validators: validMessageIDs},
			"wait": schema.BoolAttribute{
				MarkdownDescription: "Whether to wait, with progress, until every queued message has had its attempt. Interrupting the wait does not stop the resend. Defaults to `false`.",
				Optional:            true,
			},
		},
	}
}

func (a resendFailedAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	diags := &resp.Diagnostics
	model := decode[resendFailedModel](ctx, req.Config.Schema, req.Config.Raw, diags)
	id := model.EndpointID.ValueString()
	outcome, ok := a.gw.resend(ctx, id, client.ResendOptions{
		MessageIDs: textsOf(model.MessageIDs),
		Progress: func(o client.Outcome) {
			progress(resp, "Queued %s, which will have been tried by about %s", api.Plural(o.Queued, "message"), timeText(o.FinishesAt).ValueString())
		},
	}, diags)
	if ok && outcome.Queued == 0 {
		progress(resp, "Nothing was queued")
	}
	if !ok || outcome.Queued == 0 || !model.Wait.ValueBool() {
		return
	}

	reported := time.Now()
	tally, err := a.gw.client.AwaitBatches(ctx, id, outcome.BatchIDs, func(t client.Tally) {
		if t.Waiting == 0 || time.Since(reported) >= progressInterval {
			reported = time.Now()
			progress(resp, "%d delivered, %d failed again, %d waiting", t.Delivered, t.Failed, t.Waiting)
		}
	})
	a.gw.endpointHealth.forget(id)
	if !failed(diags, "The messages are queued, but the wait for them ended", err) && tally.Failed > 0 {
		diags.AddWarning(api.Plural(tally.Failed, "message")+" failed again", "The payhook_failed_messages data source gives each one's last result.")
	}
}

func progress(resp *action.InvokeResponse, format string, args ...any) {
	resp.SendProgress(action.InvokeProgressEvent{Message: fmt.Sprintf(format, args...)})
}
