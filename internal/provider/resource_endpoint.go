package provider

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64default"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
)

type endpointResource struct {
	platformResource
	refreshes refreshLog[endpointModel] // by source and name
}

var (
	_ resource.ResourceWithIdentity    = (*endpointResource)(nil)
	_ resource.ResourceWithImportState = (*endpointResource)(nil)
	_ resource.ResourceWithModifyPlan  = (*endpointResource)(nil)
)

func newEndpointResource(gw *connection, p *platform.Platform) *endpointResource {
	return &endpointResource{platformResource: platformResource{endpointIdentity, gw, p, "endpoint"}}
}

type endpointModel struct {
	ID               types.String `tfsdk:"id"`
	SourceID         types.String `tfsdk:"source_id"`
	Name             types.String `tfsdk:"name"`
	URL              types.String `tfsdk:"url"`
	Description      types.String `tfsdk:"description"`
	EventTypes       types.Set    `tfsdk:"event_types"`
	Enabled          types.Bool   `tfsdk:"enabled"`
	RetrySchedule    types.List   `tfsdk:"retry_schedule"`
	ReuseConnections types.Bool   `tfsdk:"reuse_connections"`
	MaxInFlight      types.Int64  `tfsdk:"max_in_flight"`
	DisableAfter     types.String `tfsdk:"disable_after"`
	Preflight        types.Bool   `tfsdk:"preflight"`
	ForceDestroy     types.Bool   `tfsdk:"force_destroy"`
	DisabledReason   types.String `tfsdk:"disabled_reason"`
}

func (r *endpointResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	p := r.platform
	ports := ""
	if p.Ports != nil {
		ports = " Allowed ports: " + inCode(p.Ports) + "."
	}
	schedule := make([]api.Duration, len(p.Schedule))
	for i, wait := range p.Schedule {
		schedule[i] = api.Duration(wait)
	}

	resp.Schema = schema.Schema{
		MarkdownDescription: fmt.Sprintf("A receiver of webhooks from %s. The gateway sends it the source's events in the platform's own format, and retries them. "+
			"An endpoint is born with a generated secret: manage that with `%s`, and read it with the ephemeral `payhook_secret`.", p.Title, typeName(p, "secret")),
		Attributes: map[string]schema.Attribute{
			"id": schema.StringAttribute{MarkdownDescription: "The endpoint's id.", Computed: true},
			"source_id": schema.StringAttribute{
				MarkdownDescription: fmt.Sprintf("The id of the `%s` whose events it receives. A change replaces the endpoint.", typeName(p, "source")),
				Required:            true,
				Validators:          validID,
			},
			"name": schema.StringAttribute{
				MarkdownDescription: "A name without `/` that is unique in the source, in any letter case. It changes in place.",
				Required:            true,
				Validators:          validEndpointName,
			},
			"url": schema.StringAttribute{
				MarkdownDescription: "Where to send: an `https` URL with a domain name, and no IP address, `localhost`, user info or fragment." + ports +
					" It changes in place, and waiting messages follow it at once.",
				Required:   true,
				Validators: []validator.String{urlRule(p)},
			},
			"description": descriptionAttribute,
			"enabled": flagAttribute(true, "Whether messages are sent. While an endpoint is disabled its messages wait, and enabling it makes them due. "+
				"One that a person or the gateway disabled shows as a planned update."),
			"retry_schedule": schema.ListAttribute{
				MarkdownDescription: "The wait after each failed attempt; when none is left the message is `failed`. `[]` means one attempt. " +
					"Omit it for the platform's own: " + inCode(schedule) + ".",
				ElementType: types.StringType,
				Optional:    true,
				Validators: []validator.List{
					listvalidator.SizeAtMost(api.MaxRetrySteps), listvalidator.NoNullValues(), listvalidator.ValueStringsAre(validDuration...),
				},
			},
			"reuse_connections": flagAttribute(false, "Whether to keep connections to the receiver open between messages, which is much faster under load."),
			"max_in_flight": schema.Int64Attribute{
				MarkdownDescription: fmt.Sprintf("How many requests the receiver gets at once, from 1 to %d. Defaults to `%d`.", api.MaxInFlightLimit, api.DefaultMaxInFlight),
				Optional:            true,
				Computed:            true,
				Default:             int64default.StaticInt64(api.DefaultMaxInFlight),
				Validators:          []validator.Int64{int64validator.Between(1, api.MaxInFlightLimit)},
			},
			"disable_after": durationAttribute(api.DefaultDisableAfter,
				"The gateway disables the endpoint once an unbroken run of failures has lasted this long. `0s` means never."),
			"preflight": flagAttribute(false, "Whether the gateway takes a new `url` only after probing it: the name resolves, the certificate is valid and it does not redirect."),
			"force_destroy": flagAttribute(false, "Whether the endpoint may be deleted while it has undelivered messages, which are then cancelled. "+
				"Apply it before the destroy."),
			"disabled_reason": schema.StringAttribute{MarkdownDescription: "Why the endpoint is disabled. Null while it is enabled.", Computed: true},
		},
	}
	if p.HasEventTypes {
		resp.Schema.Attributes["event_types"] = schema.SetAttribute{
			MarkdownDescription: "The types of event to send, at least one. Omit it to send all.",
			ElementType:         types.StringType,
			Optional:            true,
			Validators: []validator.Set{
				someEventTypes{}, setvalidator.SizeAtMost(api.MaxEventTypes), setvalidator.NoNullValues(), setvalidator.ValueStringsAre(validEventType...),
			},
		}
	}
}

func (r *endpointResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.Equal(req.State.Raw) {
		return
	}
	diags := &resp.Diagnostics
	state := decode[endpointModel](ctx, req.State.Schema, req.State.Raw, diags)
	if req.Plan.Raw.IsNull() {
		r.checkDelete(ctx, state, diag.SeverityWarning, diags)
		return
	}
	plan := decode[endpointModel](ctx, req.Plan.Schema, req.Plan.Raw, diags)
	switch {
	case req.State.Raw.IsNull():
		if old, ok := r.refreshes.find(plan.SourceID, plan.Name); ok {
			r.checkDelete(ctx, old, diag.SeverityError, diags)
		}
	case !plan.SourceID.Equal(state.SourceID):
		resp.RequiresReplace.Append(path.Root("source_id"))
		r.checkDelete(ctx, state, diag.SeverityWarning, diags)
	default:
		plan.ID = state.ID
		plan.DisableAfter = ignoreSpelling(plan.DisableAfter, state.DisableAfter, sameDuration)
		plan.RetrySchedule = ignoreSpelling(plan.RetrySchedule, state.RetrySchedule, sameSchedule)
		if plan.Enabled.Equal(state.Enabled) {
			plan.DisabledReason = state.DisabledReason
		} else if plan.Enabled.ValueBool() {
			r.warnOfRelease(ctx, state, diags)
		}
	}
	if plan.Enabled.ValueBool() {
		plan.DisabledReason = types.StringNull()
	}
	resp.Plan.Raw = encode(ctx, req.Plan.Schema, plan, diags)
}

func (r *endpointResource) checkDelete(ctx context.Context, state endpointModel, severity diag.Severity, diags *diag.Diagnostics) {
	if state.ForceDestroy.ValueBool() {
		return
	}
	e, err := r.gw.endpointHealth.get(ctx, state.ID.ValueString())
	if found(diags, "Cannot read the endpoint", err) {
		reportRefusal(diags, severity, label(e), e.Health.DeleteRefusal)
	}
}

func (r *endpointResource) warnOfRelease(ctx context.Context, state endpointModel, diags *diag.Diagnostics) {
	e, err := r.gw.endpointHealth.get(ctx, state.ID.ValueString())
	if found(diags, "Cannot read the endpoint", err) {
		diags.AddAttributeWarning(path.Root("enabled"), "Enabling "+label(e),
			fmt.Sprintf("Enabling it sends %s. Why it is disabled: %s", api.Plural(e.Health.Pending, "waiting message"), state.DisabledReason.ValueString()))
	}
}

func (r *endpointResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := decode[endpointModel](ctx, req.Plan.Schema, req.Plan.Raw, diags)
	c, ok := r.gw.open(diags)
	if !ok {
		return
	}
	e, err := c.CreateEndpoint(ctx, api.NewEndpoint{
		SourceID:       plan.SourceID.ValueString(),
		Platform:       r.platform.Name,
		EndpointChange: plan.changeFrom(endpointModel{}),
	})
	if failed(diags, "Cannot create the endpoint", err) {
		return
	}
	r.gw.endpoints.add(e)
	r.gw.created.Store(e.ID, true)
	plan.ID, plan.DisabledReason = types.StringValue(e.ID), optionalText(e.DisabledReason)
	resp.State.Raw = encode(ctx, req.Plan.Schema, plan, diags)
	r.identify(resp.Identity, e.ID)

	if e.Missed != nil && e.Missed.Events > 0 {
		diags.AddWarning("The new "+label(e)+" has missed events",
			fmt.Sprintf("The gateway holds %s from before this endpoint existed. To send what it missed:\n\n  payhook replay %s --since %s",
				api.Plural(e.Missed.Events, "undelivered event"), e.ID, e.Missed.Since.UTC().Format(time.RFC3339)))
	}
}

func (r *endpointResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := decode[endpointModel](ctx, req.State.Schema, req.State.Raw, diags)
	r.identify(resp.Identity, state.ID.ValueString())
	e, err := r.gw.endpoints.get(ctx, state.ID.ValueString())
	if errors.Is(err, api.ErrNotFound) {
		resp.State.RemoveResource(ctx)
	} else if !failed(diags, "Cannot read the endpoint", err) {
		state = state.refreshed(e)
		resp.State.Raw = encode(ctx, req.State.Schema, state, diags)
		r.refreshes.note(state, state.SourceID, state.Name)
	}
}

func (r *endpointResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	plan := decode[endpointModel](ctx, req.Plan.Schema, req.Plan.Raw, diags)
	state := decode[endpointModel](ctx, req.State.Schema, req.State.Raw, diags)
	id := state.ID.ValueString()
	r.identify(resp.Identity, id)
	c, ok := r.gw.open(diags)
	if !ok {
		return
	}
	defer r.gw.forgetEndpoint(id)
	e, err := c.UpdateEndpoint(ctx, id, plan.changeFrom(state))
	if failed(diags, "Cannot update the endpoint", err) {
		return
	}
	if plan.DisabledReason.IsUnknown() {
		plan.DisabledReason = optionalText(e.DisabledReason)
	}
	resp.State.Raw = encode(ctx, req.Plan.Schema, plan, diags)
}

func (r *endpointResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	state := decode[endpointModel](ctx, req.State.Schema, req.State.Raw, diags)
	if c, ok := r.gw.open(diags); ok {
		defer r.gw.forgetEndpoint(state.ID.ValueString())
		failed(diags, "Cannot delete the endpoint", unlessGone(c.DeleteEndpoint(ctx, state.ID.ValueString(), state.ForceDestroy.ValueBool())))
	}
}

func (r *endpointResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	if e, ok := r.importEndpoint(ctx, r.gw, r.platform.Name, req, resp); ok {
		resp.State.Raw = encode(ctx, resp.State.Schema, endpointModel{}.refreshed(e), &resp.Diagnostics)
	}
}

// refreshed is what the gateway holds, in m's spelling.
func (m endpointModel) refreshed(e api.Endpoint) endpointModel {
	return endpointModel{
		ID:               types.StringValue(e.ID),
		SourceID:         types.StringValue(e.SourceID),
		Name:             types.StringValue(e.Name),
		URL:              types.StringValue(e.URL),
		Description:      refreshText(m.Description, e.Description),
		EventTypes:       optionalTextSet(e.EventTypes),
		Enabled:          types.BoolValue(e.Enabled),
		RetrySchedule:    refreshSchedule(m.RetrySchedule, e.RetrySchedule),
		ReuseConnections: types.BoolValue(e.ReuseConnections),
		MaxInFlight:      count(e.MaxInFlight),
		DisableAfter:     refreshDuration(m.DisableAfter, e.DisableAfter),
		Preflight:        types.BoolValue(e.Preflight),
		ForceDestroy:     types.BoolValue(e.ForceDestroy),
		DisabledReason:   optionalText(e.DisabledReason),
	}
}

func (m endpointModel) changeFrom(prior endpointModel) api.EndpointChange {
	change := api.EndpointChange{
		Name:             changed(m.Name, prior.Name, types.String.ValueString),
		URL:              changed(m.URL, prior.URL, types.String.ValueString),
		Description:      changed(m.Description, prior.Description, types.String.ValueString),
		Enabled:          changed(m.Enabled, prior.Enabled, types.Bool.ValueBool),
		ReuseConnections: changed(m.ReuseConnections, prior.ReuseConnections, types.Bool.ValueBool),
		MaxInFlight:      changed(m.MaxInFlight, prior.MaxInFlight, func(v types.Int64) int { return int(v.ValueInt64()) }),
		DisableAfter:     changed(m.DisableAfter, prior.DisableAfter, durationOf),
		Preflight:        changed(m.Preflight, prior.Preflight, types.Bool.ValueBool),
		ForceDestroy:     changed(m.ForceDestroy, prior.ForceDestroy, types.Bool.ValueBool),
	}
	if differs(m.EventTypes, prior.EventTypes) {
		change.EventTypes = api.Set(textsOf(m.EventTypes))
	}
	if differs(m.RetrySchedule, prior.RetrySchedule) {
		change.RetrySchedule = api.Set(scheduleOf(m.RetrySchedule))
	}
	return change
}

func fullName(e api.Endpoint) string { return e.SourceName + "/" + e.Name }

// label tells endpoints apart in a warning's summary: Terraform shows only one of those that read alike.
func label(e api.Endpoint) string { return e.Platform + " endpoint " + fullName(e) }
