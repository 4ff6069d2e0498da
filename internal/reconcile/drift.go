package reconcile

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"terraform-provider-payhook/internal/api"
)

// endpointSettings holds the attributes of an endpoint that a configuration sets and an update changes.
var endpointSettings = func() (names []string) {
	for field := range reflect.TypeFor[api.EndpointSettings]().Fields() {
		names = append(names, field.Tag.Get("json"))
	}
	return names
}()

// describe turns a plan into findings.
func (p *pass) describe(ctx context.Context, planned *plan) ([]Finding, error) {
	findings, err := mapConcurrently(ctx, planned.changes, readers, func(ctx context.Context, r *resource) (Finding, error) {
		history, err := p.history(ctx, r.auditID())
		return describeChange(r, history), err
	})
	for _, check := range planned.failedChecks {
		f := Finding{Kind: FailedCheck, State: Open, Address: check.Address.ToDisplay, Summary: "A check of the configuration fails"}
		for _, problem := range check.Problems {
			f.Details = append(f.Details, problem.Message)
		}
		findings = append(findings, f)
	}
	return findings, err
}

// auditID is the target under which the audit log records changes to the resource, if it does.
func (r *resource) auditID() string {
	switch r.kind {
	case sourceKind, endpointKind:
		return r.last().text("id")
	case secretKind:
		return r.last().text("endpoint_id")
	}
	return ""
}

// history is the latest of a target's audit entries, newest first.
type history []api.AuditEntry

func (p *pass) history(ctx context.Context, id string) (history, error) {
	if id == "" {
		return nil, nil
	}
	page, err := p.client.ListAudit(ctx, api.AuditQuery{TargetID: id, Paging: api.Paging{Limit: api.MaxPageSize}})
	return page.Items, err
}

func (h history) latest(match func(api.AuditEntry) bool) *api.AuditEntry {
	if i := slices.IndexFunc(h, match); i >= 0 {
		return &h[i]
	}
	return nil
}

func did(verb string) func(api.AuditEntry) bool {
	return func(e api.AuditEntry) bool { return strings.HasSuffix(e.Action, "."+verb) }
}

func touched(attribute string) func(api.AuditEntry) bool {
	return func(e api.AuditEntry) bool {
		return !did("create")(e) && slices.ContainsFunc(e.Changes, func(c api.Change) bool { return c.Field == attribute })
	}
}

func byHand(e *api.AuditEntry) bool {
	return e != nil && !strings.HasPrefix(e.Via, "terraform-provider-")
}

func authorOf(e *api.AuditEntry) *Author {
	if e == nil {
		return nil
	}
	return &Author{Actor: e.Actor, Via: e.Via, At: e.At}
}

// describeChange tells drift, which was made outside the configuration, from
// an edit of the configuration that nobody has applied yet.
func describeChange(r *resource, h history) Finding {
	f := Finding{Kind: Unapplied, State: Open, ID: r.auditID(), Address: r.Address, Summary: "An apply would " + r.verb()}
	if len(h) > 0 {
		f.Name = h[0].Target
	}
	switch {
	case r.kind == resendKind && r.Change.Actions.Update():
		// The failed messages are a finding of their own, which --resend may yet clear.
		f.State = Note
	case r.vanished:
		f.Kind, f.Summary, f.By = Drift, "It was deleted", authorOf(h.latest(did("delete")))
	case r.before != nil && r.after != nil:
		f.Differences, f.Kind = r.differences(h)
		if e := h.latest(touched("secret_version")); r.secretDrifted() && byHand(e) {
			f.Kind, f.Summary, f.By = Drift, "Its secret was changed", authorOf(e)
		} else if f.Kind == Drift {
			f.Summary = "It was changed outside the configuration"
		}
	}
	if f.Kind == Drift {
		f.Remedy = fmt.Sprintf("Apply the configuration, which would %s, or change the configuration to match", r.verb())
	}
	if r.kind == endpointKind && r.changes("enabled") && r.before.text("disabled_reason") != "" {
		f.Details = []string{r.before.text("disabled_reason")}
	}
	return f
}

func (r *resource) secretDrifted() bool {
	version := map[string]string{secretKind: "version", sourceKind: "secret_version"}[r.kind]
	return r.drifted(version) && r.unknown(version)
}

// differences lists what an update or a replacement would change. Attributes
// that the provider computes only follow from the others, so they are left out.
func (r *resource) differences(h history) (list []Difference, kind Kind) {
	kind = Unapplied
	for _, name := range r.changed() {
		if r.kind == endpointKind && !slices.Contains(endpointSettings, name) || r.kind != endpointKind && r.unknown(name) {
			continue
		}
		d := Difference{Attribute: name}
		if r.kind == sourceKind || r.kind == endpointKind {
			d = r.difference(name)
		}
		// The plan forgets drift once a refresh has been saved. The audit log does not.
		if e := h.latest(touched(name)); r.drifted(name) || byHand(e) && r.kind != secretKind {
			kind, d.By = Drift, authorOf(e)
		}
		list = append(list, d)
	}
	return list, kind
}

// verb completes "An apply would".
func (r *resource) verb() string {
	actions := r.Change.Actions
	switch {
	case actions.Create():
		return "create it"
	case actions.Delete():
		return "destroy it"
	case actions.Replace():
		return "destroy it and create it again"
	case slices.Contains(actions, tfjson.ActionForget):
		return "remove it from the state"
	case r.Change.Importing != nil:
		return "import it"
	case actions.NoOp():
		return "move it in the state"
	case r.kind == secretKind && r.unknown("version"):
		return "rotate the secret"
	case r.kind == resendKind:
		return "resend failed messages"
	}
	return "update it"
}
