package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
)

// resendResource keeps no ids in state, where they would either miss a message
// that fails a second time or make a saved plan inconsistent. Each plan asks
// the gateway what can be resent, and the apply takes the ids from the configuration.
type resendResource struct {
	identity
	gw *connection
}

var (
	_ resource.ResourceWithIdentity    = (*resendResource)(nil)
	_ resource.ResourceWithImportState = (*resendResource)(nil)
	_ resource.ResourceWithModifyPlan  = (*resendResource)(nil)
)

func newResendResource(gw *connection) *resendResource {
	return &resendResource{identity: perEndpointIdentity, gw: gw}
}

type resendModel struct {
	ID         types.String `tfsdk:"id"`
	EndpointID types.String `tfsdk:"endpoint_id"`
	MessageIDs types.List   `tfsdk:"message_ids"`
	Queued     types.Int64  `tfsdk:"queued"`
	Remaining  types.Int64  `tfsdk:"remaining"`
	RetryAt    types.String `tfsdk:"retry_at"`
}

// What the resource and the action have in common.
var (
	resendRules = fmt.Sprintf("Each message gets one attempt, about one a second, behind new events. Only failed messages of an enabled endpoint from the last %.0f days are taken. "+
		"They go in batches of %d, and an endpoint has %d batches an hour; spent quota is a warning, never an error or a wait.",
		api.ResendWindow.Hours()/24, api.MaxBatch, api.BulkResendsPerHour)
	validMessageIDs = []validator.List{listvalidator.NoNullValues()}
)

const messageIDsDescription = "The messages to resend, usually the `ids` of `payhook_failed_messages`. Omitted means all, and `[]` none. " +
	"Those that cannot be resent now are skipped, and one of another endpoint is refused."

func (r *resendResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = providerName + "_resend"
}

func (r *resendResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Resends an endpoint's failed messages. It plans an update only while there is something to resend, and says how many in a warning; " +
			"once they are queued, the next plan is empty. " + resendRules + " Destroying the resource recalls nothing.",
		Attributes: map[string]schema.Attribute{
			"id":          schema.StringAttribute{MarkdownDescription: "The same as `endpoint_id`.", Computed: true},
			"endpoint_id": schema.StringAttribute{MarkdownDescription: "The id of an endpoint of any platform.", Required: true, Validators: validID},
			"message_ids": schema.ListAttribute{
				MarkdownDescription: messageIDsDescription,
				ElementType:         types.StringType,
				Optional:            true,
				WriteOnly:           true,
				Validators:          validMessageIDs,
			},
			"queued":    schema.Int64Attribute{MarkdownDescription: "How many messages the latest resend queued.", Computed: true},
			"remaining": schema.Int64Attribute{MarkdownDescription: "How many the hour's quota had no room for.", Computed: true},
			"retry_at":  schema.StringAttribute{MarkdownDescription: "When quota returns for those; a plan after that resends them. Null if none remain.", Computed: true},
		},
	}
}

func (r *resendResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	diags := &resp.Diagnostics
	config := decode[resendModel](ctx, req.Config.Schema, req.Config.Raw, diags)
	state := decode[resendModel](ctx, req.State.Schema, req.State.Raw, diags)
	switch {
	case req.State.Raw.IsNull():
		// The count is a courtesy here: a new resource plans without a gateway.
		if config.isKnown() {
			var courtesy diag.Diagnostics
			r.plans(ctx, config, state, &courtesy)
			diags.Append(courtesy.Warnings()...)
		}
	case !config.EndpointID.Equal(state.EndpointID):
		resp.RequiresReplace.Append(path.Root("endpoint_id"))
	case !config.isKnown() || r.plans(ctx, config, state, diags):
		state.Queued, state.Remaining, state.RetryAt = types.Int64Unknown(), types.Int64Unknown(), types.StringUnknown()
		resp.Plan.Raw = encode(ctx, req.Plan.Schema, state, diags)
	}
}

func (m resendModel) isKnown() bool {
	return known(m.EndpointID) && !m.MessageIDs.IsUnknown() && !slices.ContainsFunc(m.MessageIDs.Elements(), attr.Value.IsUnknown)
}

// plans reports whether an apply has work to do. With the quota spent, that is
// only to record retry_at, once.
func (r *resendResource) plans(ctx context.Context, config, state resendModel, diags *diag.Diagnostics) bool {
	ids := textsOf(config.MessageIDs)
	if ids != nil && len(ids) == 0 {
		return false
	}
	e, err := r.gw.endpointHealth.get(ctx, config.EndpointID.ValueString())
	if !found(diags, "Cannot read the endpoint", err) {
		return false
	}
	n, err := r.countResendable(ctx, e, ids)
	if failed(diags, "Cannot list the failed messages", err) || n == 0 {
		return false
	}
	if quota := e.Health.Quota; quota.BulkRemaining == 0 {
		warnOfQuota(diags, label(e), n, quota.BulkRetryAt)
		return !state.RetryAt.Equal(timeText(quota.BulkRetryAt))
	}
	diags.AddWarning(fmt.Sprintf("%s to resend to %s", api.Plural(n, "failed message"), label(e)),
		"The apply queues them as far as the hour's quota allows. Each gets one attempt, about one a second.")
	return true
}

// countResendable only reads, so that a read token can plan.
func (r *resendResource) countResendable(ctx context.Context, e api.Endpoint, ids []string) (int, error) {
	if ids == nil || e.Health.Resendable == 0 {
		return e.Health.Resendable, nil
	}
	wanted := make(map[string]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	listed := len(wanted)
	for message, err := range r.gw.client.FailedMessages(ctx, api.FailedQuery{EndpointID: e.ID, Resendable: true}) {
		if err != nil {
			return 0, err
		}
		if delete(wanted, message.ID); len(wanted) == 0 {
			break
		}
	}
	return listed - len(wanted), nil
}

func warnOfQuota(diags *diag.Diagnostics, endpoint string, remaining int, retryAt time.Time) {
	diags.AddWarning("The resend quota of "+endpoint+" is spent",
		fmt.Sprintf("An endpoint has %d bulk resends an hour, which leaves %s for later. Apply again after %s.",
			api.BulkResendsPerHour, api.Plural(remaining, "failed message"), timeText(retryAt).ValueString()))
}

func (r *resendResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	r.apply(ctx, req.Config, &resp.State, resp.Identity, &resp.Diagnostics)
}

func (r *resendResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	r.apply(ctx, req.Config, &resp.State, resp.Identity, &resp.Diagnostics)
}

func (r *resendResource) apply(ctx context.Context, config tfsdk.Config, state *tfsdk.State, identity *tfsdk.ResourceIdentity, diags *diag.Diagnostics) {
	model := decode[resendModel](ctx, config.Schema, config.Raw, diags)
	id := model.EndpointID.ValueString()
	if outcome, ok := r.gw.resend(ctx, id, client.ResendOptions{MessageIDs: textsOf(model.MessageIDs)}, diags); ok {
		state.Raw = encode(ctx, config.Schema, resent(id, outcome), diags)
		r.identify(identity, id)
	}
}

// resend queues what it can, and warns of what it cannot.
func (gw *connection) resend(ctx context.Context, endpointID string, options client.ResendOptions, diags *diag.Diagnostics) (client.Outcome, bool) {
	e, err := gw.endpoints.get(ctx, endpointID)
	if failed(diags, "Cannot read the endpoint", err) {
		return client.Outcome{}, false
	}
	defer gw.endpointHealth.forget(endpointID)
	outcome, err := gw.client.Resend(ctx, endpointID, options)
	if errors.Is(err, api.ErrEndpointDisabled) || err == nil && !e.Enabled && outcome.Queued == 0 {
		diags.AddWarning("The "+label(e)+" is disabled", "Its failed messages can be resent once it is enabled.")
		return outcome, true
	}
	if failed(diags, "Cannot resend", err) {
		return outcome, false
	}
	if outcome.Remaining > 0 {
		warnOfQuota(diags, label(e), outcome.Remaining, outcome.RetryAt)
	}
	return outcome, true
}

func resent(endpointID string, outcome client.Outcome) resendModel {
	id := types.StringValue(endpointID)
	return resendModel{ID: id, EndpointID: id, Queued: count(outcome.Queued), Remaining: count(outcome.Remaining), RetryAt: timeText(outcome.RetryAt)}
}

// Read stores nothing: traffic must not look like drift.
func (r *resendResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	id := decode[resendModel](ctx, req.State.Schema, req.State.Raw, &resp.Diagnostics).EndpointID.ValueString()
	r.identify(resp.Identity, id)
	if _, err := r.gw.endpoints.get(ctx, id); errors.Is(err, api.ErrNotFound) {
		resp.State.RemoveResource(ctx)
	} else {
		failed(&resp.Diagnostics, "Cannot read the endpoint", err)
	}
}

// Delete has nothing to undo.
func (r *resendResource) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {}

func (r *resendResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	if e, ok := r.importEndpoint(ctx, r.gw, "", req, resp); ok {
		resp.State.Raw = encode(ctx, resp.State.Schema, resent(e.ID, client.Outcome{}), &resp.Diagnostics)
	}
}
