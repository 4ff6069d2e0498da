package provider

import (
	"context"
	"errors"
	"fmt"
	"strings"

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

type sourceResource struct {
	platformResource
	refreshes refreshLog[sourceModel] // by name
	deletions refreshLog[bool]        // the names that were gone
}

var (
	_ resource.ResourceWithIdentity    = (*sourceResource)(nil)
	_ resource.ResourceWithImportState = (*sourceResource)(nil)
	_ resource.ResourceWithModifyPlan  = (*sourceResource)(nil)
)

func newSourceResource(gw *connection, p *platform.Platform) *sourceResource {
	return &sourceResource{platformResource: platformResource{sourceIdentity, gw, p, "source"}}
}

type sourceModel struct {
	ID                types.String `tfsdk:"id"`
	Name              types.String `tfsdk:"name"`
	IngestURL         types.String `tfsdk:"ingest_url"`
	Description       types.String `tfsdk:"description"`
	Overlap           types.String `tfsdk:"overlap"`
	ExpectEventWithin types.String `tfsdk:"expect_event_within"`
	ForceDestroy      types.Bool   `tfsdk:"force_destroy"`
	SecretWO          types.String `tfsdk:"secret_wo"`
	SecretWOVersion   types.Int64  `tfsdk:"secret_wo_version"`
	SecretVersion     types.Int64  `tfsdk:"secret_version"`
	Signature         types.Object `tfsdk:"signature"`
	ProjectID         types.String `tfsdk:"project_id"`
	BackfillSince     types.String `tfsdk:"backfill_since"`
	APIKeyWO          types.String `tfsdk:"api_key_wo"`
	APIKeyWOVersion   types.Int64  `tfsdk:"api_key_wo_version"`
	APIKeyVersion     types.Int64  `tfsdk:"api_key_version"`
}

func (r *sourceResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	p := r.platform
	attributes := map[string]schema.Attribute{
		"id": schema.StringAttribute{MarkdownDescription: "The source's id.", Computed: true},
		"name": schema.StringAttribute{
			MarkdownDescription: "The last part of `ingest_url`: letters, digits, `.`, `_` and `-`. Letter case does not tell names apart. " +
				"A change replaces the source and its endpoints.",
			Required:   true,
			Validators: validSourceName,
		},
		"ingest_url": schema.StringAttribute{
			MarkdownDescription: "The URL to paste into the platform's dashboard. It is made of the gateway's public URL, the platform and `name` alone, " +
				"so it survives a re-created source or a rebuilt gateway.",
			Computed: true,
		},
		"description": descriptionAttribute,
		"overlap": durationAttribute(api.DefaultOverlap,
			"How long a replaced secret is still accepted. After a leak, change it to `0s`: that revokes every earlier secret at once and for good."),
		"expect_event_within": schema.StringAttribute{
			MarkdownDescription: "The longest normal gap between events, such as `6h`. After a longer one, `payhook_sources` and `payhook reconcile` " +
				"report the source as silent. Omit it if silence is no fault.",
			Optional:   true,
			Validators: validDuration,
		},
		"force_destroy": flagAttribute(false, fmt.Sprintf("Whether the source may be deleted while it has undelivered messages, or has had an event in the last %.0f days. "+
			"Apply it before the destroy.", api.SourceQuietPeriod.Hours()/24)),
		"secret_version": schema.Int64Attribute{
			MarkdownDescription: "The gateway's version of the secret, which rises with each new one. `0` while there is none.",
			Computed:            true,
		},
	}
	addSuppliedSecret(attributes, "secret_wo",
		"The secret that the platform signs with, from its dashboard. Until a source has one, the gateway answers 503 so that the platform retries.", validSecret(p))
	if p.NeedsLayout {
		attributes["signature"] = signatureAttribute(p)
	}
	if p.HasBackfill {
		addBackfillAttributes(attributes, p)
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: fmt.Sprintf("One shop or project on %s. Paste its `ingest_url` into the platform's dashboard, once. "+
			"The gateway verifies and stores what arrives there, and delivers it to every `%s` of the source.", p.Title, typeName(p, "endpoint")),
		Attributes: attributes,
	}
}

func addBackfillAttributes(attributes map[string]schema.Attribute, p *platform.Platform) {
	addSuppliedSecret(attributes, "api_key_wo",
		fmt.Sprintf("A key to the API of %s. It turns backfill on: the gateway polls for paid invoices whose webhook never came, and delivers them. "+
			"Removing it together with its version turns backfill off.", p.Title),
		nil, int64validator.AlsoRequires(path.MatchRoot("project_id")))
	attributes["api_key_version"] = schema.Int64Attribute{
		MarkdownDescription: "The gateway's version of the API key, which rises with each new one. `0` while there is none.",
		Computed:            true,
	}
	attributes["project_id"] = schema.StringAttribute{
		MarkdownDescription: "The id of the project whose invoices backfill looks at. Required with `api_key_wo`.",
		Optional:            true,
		Validators:          validID,
	}
	attributes["backfill_since"] = schema.StringAttribute{
		MarkdownDescription: "What the first sweep finds already paid before this time is history, and is never delivered. " +
			"An RFC 3339 time, or a date in UTC. Defaults to the source's creation.",
		Optional:   true,
		Validators: validTime,
	}
}

// sourceChange is a source's step from state to plan.
type sourceChange struct {
	plan, state    sourceModel
	secret, apiKey suppliedSecret
}

func newSourceChange(config, plan, state sourceModel) sourceChange {
	return sourceChange{
		plan:   plan,
		state:  state,
		secret: suppliedSecret{"secret_wo", config.SecretWO, plan.SecretWOVersion, state.SecretWOVersion, state.SecretVersion},
		apiKey: suppliedSecret{"api_key_wo", config.APIKeyWO, plan.APIKeyWOVersion, state.APIKeyWOVersion, state.APIKeyVersion},
	}
}

func (c sourceChange) removesAPIKey() bool {
	return c.plan.APIKeyWOVersion.IsNull() && !c.state.APIKeyWOVersion.IsNull()
}

func (r *sourceResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	state := decode[sourceModel](ctx, req.State.Schema, req.State.Raw, diags)
	if req.Plan.Raw.IsNull() {
		r.checkDelete(ctx, state, diag.SeverityWarning, diags)
		return
	}
	plan := decode[sourceModel](ctx, req.Plan.Schema, req.Plan.Raw, diags)
	plan.Name = ignoreSpelling(plan.Name, state.Name, sameName)
	if req.State.Raw.IsNull() {
		if old, ok := r.refreshes.find(plan.Name); ok {
			r.checkDelete(ctx, old, diag.SeverityError, diags)
		}
	} else {
		if !plan.Name.Equal(state.Name) {
			resp.RequiresReplace.Append(path.Root("name"))
			r.checkDelete(ctx, state, diag.SeverityWarning, diags)
			return
		}
		plan.ID, plan.IngestURL = state.ID, state.IngestURL
		plan.SecretVersion, plan.APIKeyVersion = state.SecretVersion, state.APIKeyVersion
		plan.Overlap = ignoreSpelling(plan.Overlap, state.Overlap, sameDuration)
		plan.ExpectEventWithin = ignoreSpelling(plan.ExpectEventWithin, state.ExpectEventWithin, sameDuration)
		plan.BackfillSince = ignoreSpelling(plan.BackfillSince, state.BackfillSince, sameTime)
		plan.Signature = ignoreSpelling(plan.Signature, state.Signature, sameSignature)
	}

	change := newSourceChange(decode[sourceModel](ctx, req.Config.Schema, req.Config.Raw, diags), plan, state)
	wasDeleted, _ := r.deletions.find(plan.Name)
	if change.secret.plan(ctx, wasDeleted, req.Private, diags) {
		plan.SecretVersion = types.Int64Unknown()
	}
	if change.apiKey.plan(ctx, wasDeleted, req.Private, diags) || change.removesAPIKey() {
		plan.APIKeyVersion = types.Int64Unknown()
	}
	resp.Plan.Raw = encode(ctx, req.Plan.Schema, plan, diags)
}

func sameName(a, b types.String) bool { return strings.EqualFold(a.ValueString(), b.ValueString()) }

func (r *sourceResource) checkDelete(ctx context.Context, state sourceModel, severity diag.Severity, diags *diag.Diagnostics) {
	if state.ForceDestroy.ValueBool() {
		return
	}
	s, err := r.gw.sourceHealth.get(ctx, state.ID.ValueString())
	if found(diags, "Cannot read the source", err) {
		reportRefusal(diags, severity, s.Platform+" source "+s.Name, s.Health.DeleteRefusal)
	}
}

func (r *sourceResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	change := newSourceChange(
		decode[sourceModel](ctx, req.Config.Schema, req.Config.Raw, diags),
		decode[sourceModel](ctx, req.Plan.Schema, req.Plan.Raw, diags),
		sourceModel{})
	request := api.NewSource{Platform: r.platform.Name, Name: change.plan.Name.ValueString(), SourceChange: change.request(diags)}
	c, ok := r.gw.open(diags)
	if !ok {
		return
	}
	s, err := c.CreateSource(ctx, request)
	if failed(diags, "Cannot create the source", err) {
		return
	}
	r.gw.forgetSource(s.ID)
	change.plan.ID, change.plan.IngestURL = types.StringValue(s.ID), types.StringValue(s.IngestURL)
	resp.State.Raw = encode(ctx, req.Plan.Schema, change.applied(ctx, s, resp.Private, diags), diags)
	r.identify(resp.Identity, s.ID)

	r.warnOfIngestURL(s, diags)
	if s.Secret.Version == 0 {
		diags.AddWarning("The "+s.Platform+" source "+s.Name+" has no secret yet",
			"It takes no webhook from the platform until secret_wo and secret_wo_version are set. Publishing through the API works without them.")
	}
}

func (r *sourceResource) warnOfIngestURL(s api.Source, diags *diag.Diagnostics) {
	if problems := r.platform.URLProblems(s.IngestURL); len(problems) > 0 {
		diags.AddWarning("The platform would refuse the ingest URL of "+s.Platform+" source "+s.Name,
			fmt.Sprintf("%s breaks the rules of %s:\n\n- %s\n\nStart the gateway with a --public-url that keeps them.",
				s.IngestURL, r.platform.Title, strings.Join(problems, "\n- ")))
	}
}

func (r *sourceResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := decode[sourceModel](ctx, req.State.Schema, req.State.Raw, diags)
	r.identify(resp.Identity, state.ID.ValueString())
	s, err := r.gw.sources.get(ctx, state.ID.ValueString())
	if errors.Is(err, api.ErrNotFound) {
		r.deletions.note(true, state.Name)
		resp.State.RemoveResource(ctx)
		return
	}
	if failed(diags, "Cannot read the source", err) {
		return
	}
	if s.IngestURL != state.IngestURL.ValueString() {
		r.warnOfIngestURL(s, diags)
	}
	state = state.refreshed(s)
	resp.State.Raw = encode(ctx, req.State.Schema, state, diags)
	r.refreshes.note(state, state.Name)
}

func (r *sourceResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	change := newSourceChange(
		decode[sourceModel](ctx, req.Config.Schema, req.Config.Raw, diags),
		decode[sourceModel](ctx, req.Plan.Schema, req.Plan.Raw, diags),
		decode[sourceModel](ctx, req.State.Schema, req.State.Raw, diags))
	id := change.state.ID.ValueString()
	r.identify(resp.Identity, id)
	request := change.request(diags)
	c, ok := r.gw.open(diags)
	if !ok {
		return
	}
	defer r.gw.forgetSource(id)
	s, err := c.UpdateSource(ctx, id, request)
	if !failed(diags, "Cannot update the source", err) {
		resp.State.Raw = encode(ctx, req.Plan.Schema, change.applied(ctx, s, resp.Private, diags), diags)
	}
}

func (r *sourceResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	state := decode[sourceModel](ctx, req.State.Schema, req.State.Raw, diags)
	c, ok := r.gw.open(diags)
	if !ok {
		return
	}
	err := c.DeleteSource(ctx, state.ID.ValueString(), state.ForceDestroy.ValueBool())
	r.gw.forgetSource(state.ID.ValueString())
	r.gw.endpoints.clear()
	r.gw.endpointHealth.clear()
	failed(diags, "Cannot delete the source", unlessGone(err))
}

func (r *sourceResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	diags := &resp.Diagnostics
	reference := r.reference(ctx, req, diags)
	s, err := use(r.gw, func(c *client.Client) (api.Source, error) { return c.FindSource(ctx, reference, r.platform.Name) })
	if !failed(diags, "Cannot find the source to import", err) {
		resp.State.Raw = encode(ctx, resp.State.Schema, sourceModel{}.refreshed(s), diags)
		r.identify(resp.Identity, s.ID)
		r.warnOfIngestURL(s, diags)
	}
}

// sendsSecret and sendsAPIKey follow the plan, which marks the gateway's version unknown.
func (c sourceChange) sendsSecret() bool {
	return c.plan.SecretVersion.IsUnknown() && !c.plan.SecretWOVersion.IsNull()
}

func (c sourceChange) sendsAPIKey() bool {
	return c.plan.APIKeyVersion.IsUnknown() && !c.plan.APIKeyWOVersion.IsNull()
}

func (c sourceChange) request(diags *diag.Diagnostics) api.SourceChange {
	plan, state := c.plan, c.state
	request := api.SourceChange{
		Description:       changed(plan.Description, state.Description, types.String.ValueString),
		Overlap:           changed(plan.Overlap, state.Overlap, durationOf),
		ExpectEventWithin: changed(plan.ExpectEventWithin, state.ExpectEventWithin, durationOf),
		ForceDestroy:      changed(plan.ForceDestroy, state.ForceDestroy, types.Bool.ValueBool),
		Signature:         changed(plan.Signature, state.Signature, layoutOf),
		ProjectID:         changed(plan.ProjectID, state.ProjectID, types.String.ValueString),
	}
	if differs(plan.BackfillSince, state.BackfillSince) {
		request.BackfillSince.Set = true
		if !plan.BackfillSince.IsNull() {
			request.BackfillSince.Value = new(timeOf(plan.BackfillSince))
		}
	}
	if c.sendsSecret() {
		request.Secret = c.secret.forApply(diags)
	}
	if c.sendsAPIKey() {
		request.APIKey = new(c.apiKey.forApply(diags))
	} else if c.removesAPIKey() {
		request.APIKey = new(api.Secret)
	}
	return request
}

// applied is the plan with its unknown values filled in.
func (c sourceChange) applied(ctx context.Context, s api.Source, private privateState, diags *diag.Diagnostics) sourceModel {
	if c.sendsSecret() {
		c.secret.installed(ctx, private, s.Secret.Version, diags)
	}
	if c.sendsAPIKey() {
		c.apiKey.installed(ctx, private, s.APIKeyVersion, diags)
	}
	if c.plan.SecretVersion.IsUnknown() {
		c.plan.SecretVersion = types.Int64Value(s.Secret.Version)
	}
	if c.plan.APIKeyVersion.IsUnknown() {
		c.plan.APIKeyVersion = types.Int64Value(s.APIKeyVersion)
	}
	return c.plan
}

// refreshed is what the gateway holds, in m's spelling.
func (m sourceModel) refreshed(s api.Source) sourceModel {
	m.ID = types.StringValue(s.ID)
	if !strings.EqualFold(m.Name.ValueString(), s.Name) {
		m.Name = types.StringValue(s.Name)
	}
	m.IngestURL = types.StringValue(s.IngestURL)
	m.Description = refreshText(m.Description, s.Description)
	m.Overlap = refreshDuration(m.Overlap, s.Overlap)
	if durationOf(m.ExpectEventWithin) != s.ExpectEventWithin {
		m.ExpectEventWithin = types.StringValue(s.ExpectEventWithin.String())
	}
	m.ForceDestroy = types.BoolValue(s.ForceDestroy)
	m.SecretVersion = types.Int64Value(s.Secret.Version)
	m.Signature = refreshSignature(m.Signature, s.Signature)
	m.ProjectID = refreshText(m.ProjectID, s.ProjectID)
	m.BackfillSince = refreshTime(m.BackfillSince, s.BackfillSince)
	m.APIKeyVersion = types.Int64Value(s.APIKeyVersion)
	return m
}
