package provider

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/platform"
)

type secretResource struct {
	platformResource
	// sawDeletion is set once a refresh finds an endpoint gone. A plan cannot tell which: the new id is unknown.
	sawDeletion atomic.Bool
}

var (
	_ resource.ResourceWithIdentity    = (*secretResource)(nil)
	_ resource.ResourceWithImportState = (*secretResource)(nil)
	_ resource.ResourceWithModifyPlan  = (*secretResource)(nil)
)

func newSecretResource(gw *connection, p *platform.Platform) *secretResource {
	return &secretResource{platformResource: platformResource{perEndpointIdentity, gw, p, "secret"}}
}

// dueKey holds, in private state, the gateway's time at the last refresh, if
// rotation was then due. ModifyPlan runs again at apply and must decide the same,
// so it reads no clock. Saving the time at every refresh would dirty -refresh-only plans.
const dueKey = "due_at"

type secretModel struct {
	ID                types.String `tfsdk:"id"`
	EndpointID        types.String `tfsdk:"endpoint_id"`
	RotateAfter       types.String `tfsdk:"rotate_after"`
	RotateTriggers    types.Map    `tfsdk:"rotate_triggers"`
	SecretWO          types.String `tfsdk:"secret_wo"`
	SecretWOVersion   types.Int64  `tfsdk:"secret_wo_version"`
	Overlap           types.String `tfsdk:"overlap"`
	Version           types.Int64  `tfsdk:"version"`
	RotatedAt         types.String `tfsdk:"rotated_at"`
	PreviousExpiresAt types.String `tfsdk:"previous_expires_at"`
}

func (r *secretResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	p := r.platform
	inOverlap := "A request has room for one signature, so the gateway signs with the key that the receiver last accepted, and tries the others at once if it is refused."
	if p.SignsWithAllKeys {
		inOverlap = "Every live key signs each request, so a receiver may hold any one of them."
	}
	attributes := map[string]schema.Attribute{
		"id": schema.StringAttribute{MarkdownDescription: "The same as `endpoint_id`.", Computed: true},
		"endpoint_id": schema.StringAttribute{
			MarkdownDescription: fmt.Sprintf("The id of the `%s`. Declare one secret for each endpoint.", typeName(p, "endpoint")),
			Required:            true,
			Validators:          validID,
		},
		"rotate_after": schema.StringAttribute{
			MarkdownDescription: "The age at which the key is due, such as `720h` or `30d`. The first plan after that rotates it, so apply on a schedule. " +
				"A new or shorter age counts from the plan after the one that applies it.",
			Optional: true,
			Validators: checkedBy("Invalid duration", func(text string) error {
				age, err := api.ParseDuration(text)
				if err == nil && age == 0 {
					return fmt.Errorf(`%q would rotate at every apply: write an age such as "30d", or omit it`, text)
				}
				return err
			}),
		},
		"rotate_triggers": schema.MapAttribute{
			MarkdownDescription: fmt.Sprintf("Any values. Setting or changing them rotates the key; removing them all does not. "+
				"Those that the resource is created with, or gets in the first apply within %.0f days after an import, are only recorded, "+
				"unless `overlap` is `0s`.", importGrace.Hours()/24),
			ElementType: types.StringType,
			Optional:    true,
		},
		"overlap": durationAttribute(api.DefaultOverlap, "How long a replaced key stays live beside the new one. "+inOverlap+
			" After a leak, rotate with `0s`: changing it to that revokes every earlier key at once and for good."),
		"version": schema.Int64Attribute{
			MarkdownDescription: "Rises with each new key and never repeats, even on a re-created endpoint. " +
				"Give it to the ephemeral `payhook_secret`, and to the `_wo_version` of whatever takes the key.",
			Computed: true,
		},
		"rotated_at": schema.StringAttribute{MarkdownDescription: "When the current key was installed.", Computed: true},
		"previous_expires_at": schema.StringAttribute{
			MarkdownDescription: "When the last earlier key ends, or ended. Receivers must hold the current one by then. Null before the first rotation.",
			Computed:            true,
		},
	}
	addSuppliedSecret(attributes, "secret_wo",
		"Your own key in place of a generated one, such as the one that a live handler already holds. Not with `rotate_after` or `rotate_triggers`.",
		validSecret(p), int64validator.ConflictsWith(path.MatchRoot("rotate_after"), path.MatchRoot("rotate_triggers")))
	resp.Schema = schema.Schema{
		MarkdownDescription: fmt.Sprintf("The key that signs what a `%s` receives, and its rotation. The key never reaches state or a plan: "+
			"read it with the ephemeral `payhook_secret`. Without `secret_wo`, a new resource adopts the key that the endpoint already has. "+
			"Importing, replacing or destroying the resource leaves the key as it is. "+
			"The exception is the answer to a leak: new `rotate_triggers` together with `overlap = \"0s\"` always rotate.", typeName(p, "endpoint")),
		Attributes: attributes,
	}
}

func suppliedKey(config, plan, state secretModel) suppliedSecret {
	return suppliedSecret{"secret_wo", config.SecretWO, plan.SecretWOVersion, state.SecretWOVersion, state.Version}
}

func (r *secretResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	diags := &resp.Diagnostics
	config := decode[secretModel](ctx, req.Config.Schema, req.Config.Raw, diags)
	plan := decode[secretModel](ctx, req.Plan.Schema, req.Plan.Raw, diags)
	state := decode[secretModel](ctx, req.State.Schema, req.State.Raw, diags)
	if !req.State.Raw.IsNull() && !plan.EndpointID.Equal(state.EndpointID) {
		resp.RequiresReplace.Append(path.Root("endpoint_id"))
		return
	}
	installs := suppliedKey(config, plan, state).plan(ctx, r.sawDeletion.Load(), req.Private, diags)
	if req.State.Raw.IsNull() {
		return
	}

	plan.ID = state.ID
	plan.Overlap = ignoreSpelling(plan.Overlap, state.Overlap, sameDuration)
	plan.RotateAfter = ignoreSpelling(plan.RotateAfter, state.RotateAfter, sameDuration)
	plan.Version, plan.RotatedAt, plan.PreviousExpiresAt = state.Version, state.RotatedAt, state.PreviousExpiresAt
	if installs || triggered(ctx, plan, state, req.Private, diags) || aged(ctx, plan, req.Private, diags) {
		plan.Version, plan.RotatedAt, plan.PreviousExpiresAt = types.Int64Unknown(), types.StringUnknown(), types.StringUnknown()
	} else if plan.revokes(state) {
		plan.PreviousExpiresAt = types.StringUnknown()
	}
	resp.Plan.Raw = encode(ctx, req.Plan.Schema, plan, diags)
}

func triggered(ctx context.Context, plan, state secretModel, private privateState, diags *diag.Diagnostics) bool {
	switch {
	case !plan.hasTriggers() || !differs(plan.RotateTriggers, state.RotateTriggers):
		return false
	case !justImported(ctx, private, diags):
		return true
	case plan.answersLeak():
		diags.AddAttributeWarning(path.Root("rotate_triggers"), "These triggers rotate the imported key",
			`With overlap = "0s" they are taken as the answer to a leak, and the present key ends at once. To keep it, import with a longer overlap.`)
		return true
	}
	diags.AddAttributeWarning(path.Root("rotate_triggers"), "These triggers do not rotate the key",
		`The secret was just imported, so its first rotate_triggers are only recorded. To rotate, change them after this apply, or set overlap = "0s".`)
	return false
}

// hasTriggers is true if they are unknown.
func (m secretModel) hasTriggers() bool {
	return m.RotateTriggers.IsUnknown() || len(m.RotateTriggers.Elements()) > 0
}

// answersLeak reports whether triggers come with no overlap, or may. Even the first such triggers rotate.
func (m secretModel) answersLeak() bool { return m.hasTriggers() && durationOf(m.Overlap) == 0 }

func aged(ctx context.Context, plan secretModel, private privateState, diags *diag.Diagnostics) bool {
	refreshedAt, due := readPrivate[time.Time](ctx, private, dueKey, diags)
	return due && plan.dueAt(refreshedAt)
}

// dueAt takes an unknown age for one that has passed.
func (m secretModel) dueAt(now time.Time) bool {
	return !m.RotateAfter.IsNull() && now.Sub(timeOf(m.RotatedAt)) >= durationOf(m.RotateAfter).Std()
}

// revokes reports whether the overlap changes to 0s, or may.
func (m secretModel) revokes(prior secretModel) bool {
	return !m.Overlap.Equal(prior.Overlap) && durationOf(m.Overlap) == 0
}

func (r *secretResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	config := decode[secretModel](ctx, req.Config.Schema, req.Config.Raw, diags)
	plan := decode[secretModel](ctx, req.Plan.Schema, req.Plan.Raw, diags)
	e, err := r.gw.endpoints.get(ctx, plan.EndpointID.ValueString())
	if err == nil && e.Platform != r.platform.Name {
		err = api.Invalid("endpoint_id", "%[1]s is a %[2]s endpoint: use %[3]s_%[2]s_secret", fullName(e), e.Platform, providerName)
	}
	if failed(diags, "Cannot manage the endpoint's secret", err) {
		return
	}
	plan.ID = plan.EndpointID
	info, ok := r.apply(ctx, config, plan, secretModel{}, resp.Private, diags)
	if !ok {
		return
	}
	if info.Version == 0 {
		info = e.Secret
	}
	resp.State.Raw = encode(ctx, req.Plan.Schema, plan.withKey(info), diags)
	r.identify(resp.Identity, e.ID)
	if _, isNew := r.gw.created.Load(e.ID); isNew && !plan.SecretWOVersion.IsNull() {
		r.resendRefused(ctx, e, diags)
	}
}

// resendRefused resends what has failed at an endpoint that this apply created,
// which until now signed with a key that its receiver never held. The gateway
// itself hastens the messages that still wait. An error would taint the secret.
func (r *secretResource) resendRefused(ctx context.Context, e api.Endpoint, diags *diag.Diagnostics) {
	defer r.gw.endpointHealth.forget(e.ID)
	if _, err := r.gw.client.Resend(ctx, e.ID, client.ResendOptions{}); err != nil {
		diags.AddWarning("The new "+label(e)+" may have failed messages",
			fmt.Sprintf("Any that failed before its secret was installed could not be resent: %v\n\nTo send them:\n\n  payhook resend %s", err, e.ID))
	}
}

func (r *secretResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := decode[secretModel](ctx, req.State.Schema, req.State.Raw, diags)
	r.identify(resp.Identity, state.EndpointID.ValueString())
	e, err := r.gw.endpoints.get(ctx, state.EndpointID.ValueString())
	if errors.Is(err, api.ErrNotFound) {
		r.sawDeletion.Store(true)
		resp.State.RemoveResource(ctx)
		return
	}
	if failed(diags, "Cannot read the secret's endpoint", err) {
		return
	}
	state = state.withKey(e.Secret)
	resp.State.Raw = encode(ctx, req.State.Schema, state, diags)
	ageImportMark(ctx, r.gw, resp.Private, diags)

	if state.RotateAfter.IsNull() {
		return
	}
	now, err := r.gw.now(ctx)
	if failed(diags, "Cannot read the gateway's clock", err) {
		return
	}
	if state.dueAt(now) {
		writePrivate(ctx, resp.Private, dueKey, now, diags)
	} else {
		deletePrivate(ctx, resp.Private, dueKey, diags)
	}
}

func (r *secretResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	config := decode[secretModel](ctx, req.Config.Schema, req.Config.Raw, diags)
	plan := decode[secretModel](ctx, req.Plan.Schema, req.Plan.Raw, diags)
	state := decode[secretModel](ctx, req.State.Schema, req.State.Raw, diags)
	r.identify(resp.Identity, state.EndpointID.ValueString())
	info, ok := r.apply(ctx, config, plan, state, resp.Private, diags)
	if !ok {
		return
	}
	if plan.Version.IsUnknown() {
		plan = plan.withKey(info)
	} else if plan.PreviousExpiresAt.IsUnknown() {
		plan.PreviousExpiresAt = timeText(info.PreviousExpiresAt)
	}
	resp.State.Raw = encode(ctx, req.Plan.Schema, plan, diags)
	deletePrivate(ctx, resp.Private, dueKey, diags)
	deletePrivate(ctx, resp.Private, importMarkKey, diags)
}

// apply revokes and rotates as planned. The info is zero if there was nothing to do.
// Revoking comes first because it is safe to repeat, should the rotation fail.
func (r *secretResource) apply(ctx context.Context, config, plan, state secretModel, private privateState, diags *diag.Diagnostics) (info api.SecretInfo, ok bool) {
	id, own := plan.EndpointID.ValueString(), suppliedKey(config, plan, state)
	installs := plan.Version.IsUnknown() && !own.version.IsNull()
	generates := plan.Version.IsUnknown() && own.version.IsNull() && (!state.Version.IsNull() || plan.answersLeak())
	rotation := api.Rotation{Overlap: new(durationOf(plan.Overlap))}
	if installs {
		rotation.Secret = own.forApply(diags)
	}
	c, ok := r.gw.open(diags)
	if !ok {
		return info, false
	}

	var err error
	if plan.revokes(state) {
		defer r.gw.forgetEndpoint(id)
		if info, err = c.RevokeEndpointSecrets(ctx, id); failed(diags, "Cannot revoke the earlier keys", err) {
			return info, false
		}
	}
	if installs || generates {
		defer r.gw.forgetEndpoint(id)
		if info, err = c.RotateSecret(ctx, id, rotation); failed(diags, "Cannot rotate the secret", err) {
			return info, false
		}
	}
	if installs {
		own.installed(ctx, private, info.Version, diags)
	}
	return info, true
}

// Delete leaves the key alone: an endpoint always has one.
func (r *secretResource) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {}

func (r *secretResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	diags := &resp.Diagnostics
	if e, ok := r.importEndpoint(ctx, r.gw, r.platform.Name, req, resp); ok {
		resp.State.Raw = encode(ctx, resp.State.Schema, adoptedSecret(e), diags)
		markImported(ctx, r.gw, resp.Private, diags)
	}
}

func adoptedSecret(e api.Endpoint) secretModel {
	id := types.StringValue(e.ID)
	return secretModel{ID: id, EndpointID: id, Overlap: types.StringValue(api.DefaultOverlap.String())}.withKey(e.Secret)
}

func (m secretModel) withKey(info api.SecretInfo) secretModel {
	m.Version, m.RotatedAt, m.PreviousExpiresAt = types.Int64Value(info.Version), timeText(info.RotatedAt), timeText(info.PreviousExpiresAt)
	return m
}
