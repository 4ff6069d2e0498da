package provider

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-payhook/internal/api"
)

// testPatience covers the attempt and a wait behind the endpoint's other requests.
const testPatience = 2 * time.Minute

type sendTestAction struct{ gw *connection }

var _ action.Action = sendTestAction{}

type sendTestModel struct {
	EndpointID types.String `tfsdk:"endpoint_id"`
	EventType  types.String `tfsdk:"event_type"`
}

func (sendTestAction) Metadata(_ context.Context, _ action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = providerName + "_send_test"
}

func (sendTestAction) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Sends one signed test message to a bank endpoint, waits for the attempt, and fails unless the receiver accepts it. " +
			"Bitsby endpoints take no tests, since a handler could not tell one from a paid invoice: use `payhook_endpoint_probe`. " +
			"Actions need Terraform 1.14 or later; `payhook endpoints test` does the same job without them.",
		Attributes: map[string]schema.Attribute{
			"endpoint_id": schema.StringAttribute{MarkdownDescription: "The id of a `payhook_bank_endpoint`.", Required: true, Validators: validID},
			"event_type":  schema.StringAttribute{MarkdownDescription: "The message's type. Defaults to `payhook.test`.", Optional: true, Validators: validEventType},
		},
	}
}

func (a sendTestAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	diags := &resp.Diagnostics
	model := decode[sendTestModel](ctx, req.Config.Schema, req.Config.Raw, diags)
	c, ok := a.gw.open(diags)
	if !ok {
		return
	}
	defer a.gw.endpointHealth.forget(model.EndpointID.ValueString())
	queued, err := c.SendTest(ctx, model.EndpointID.ValueString(), api.TestRequest{EventType: model.EventType.ValueString()})
	if failed(diags, "Cannot send the test message", err) {
		return
	}
	progress(resp, "Sending test message %s to %s", queued.ID, queued.Endpoint)

	ctx, cancel := context.WithTimeout(ctx, testPatience)
	defer cancel()
	switch message, err := c.AwaitAttempt(ctx, queued); {
	case err != nil:
		diags.AddError("The test message has no result yet", fmt.Sprintf("The wait ended (%v). Follow it with: payhook messages show %s", err, queued.ID))
	case message.Status != api.Delivered:
		diags.AddError("The test message failed", fmt.Sprintf("%s did not accept %s: %s", queued.Endpoint, queued.ID, message.LastResult))
	default:
		progress(resp, "Delivered: %s", message.LastResult)
	}
}
