package reconcile

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
)

// relapseWindow bounds how often the gateway's own switch-off is undone: not
// when it is the second in this time. Each release costs the waiting messages
// a step of their schedule, whereas they keep while the endpoint is off.
const relapseWindow = 24 * time.Hour

// hold is why a change is not made unattended.
type hold struct {
	reason  string   // the reconciler's own words
	details []string // anyone's
}

// repair is what --apply did with one folder's changes, by address.
type repair struct {
	applied []string // handed to an apply, which may have failed
	held    map[string]*hold
}

// repair applies the changes that are safe. Whatever it applies is a saved plan
// of which every change has just passed vet.
func (p *pass) repair(ctx context.Context, root *root, whole *plan) (outcome repair, err error) {
	if outcome.held, err = p.vet(ctx, whole); err != nil {
		return outcome, err
	}
	holdTriggers(whole, outcome.held)
	holdDependents(whole, outcome.held)
	targets := whole.addresses(outcome.held)
	if len(targets) == 0 {
		return outcome, nil
	}
	if len(outcome.held) == 0 && !whole.invokes {
		outcome.applied = targets
		return outcome, root.apply(ctx, whole)
	}

	// Targeting pulls in dependencies, and the gateway may have changed since
	// the first plan, so the narrower plan is judged afresh.
	err = root.withPlan(ctx, targets, func(narrow *plan) error {
		held, err := p.vet(ctx, narrow)
		if err != nil || len(narrow.changes) == 0 {
			return err
		}
		if len(held) > 0 || narrow.invokes {
			blocked := &hold{"Terraform cannot make this update without a change that needs a person", slices.Sorted(maps.Keys(held))}
			for _, address := range targets {
				outcome.held[address] = blocked
			}
			maps.Copy(outcome.held, held)
			return nil
		}
		outcome.applied = narrow.addresses(nil)
		return root.apply(ctx, narrow)
	})
	return outcome, err
}

// addresses lists the changes that are not held.
func (p *plan) addresses(held map[string]*hold) (list []string) {
	for _, r := range p.changes {
		if held[r.Address] == nil {
			list = append(list, r.Address)
		}
	}
	return list
}

// repaired picks the findings from before the apply that the plan after it no longer has.
func (r repair) repaired(before []Finding, after *plan) (done []Finding) {
	fixed := map[string]bool{}
	for _, address := range r.applied {
		fixed[address] = true
	}
	for _, change := range after.changes {
		delete(fixed, change.Address)
	}
	for _, f := range before {
		if fixed[f.Address] && f.Kind != FailedCheck {
			f.State, f.Summary, f.Remedy = Done, "Updated to match the configuration", ""
			done = append(done, f)
		}
	}
	return done
}

// vet returns, by address, the plan's changes that are not safe unattended.
func (p *pass) vet(ctx context.Context, planned *plan) (map[string]*hold, error) {
	held := map[string]*hold{}
	var updates []*resource
	var ids []string
	for _, r := range planned.changes {
		if reason := r.objection(); reason != "" {
			held[r.Address] = &hold{reason: reason}
		} else {
			updates, ids = append(updates, r), append(ids, r.auditID())
		}
	}
	// Who switched an endpoint off is not in the plan, and may be newer than it.
	endpoints, err := p.endpointsByID(ctx, ids, false)
	if err != nil {
		return nil, err
	}
	holds, err := mapConcurrently(ctx, updates, readers, func(ctx context.Context, r *resource) (*hold, error) {
		return p.vetUpdate(ctx, r, endpoints[r.auditID()])
	})
	for i, h := range holds {
		if h != nil {
			held[updates[i].Address] = h
		}
	}
	return held, err
}

// objection says why the plan alone rules the change out, or is empty for an update in place to an endpoint.
func (r *resource) objection() string {
	switch {
	case r.kind == "":
		return "it belongs to another provider"
	case r.kind == secretKind:
		return "--apply never touches a secret"
	case r.kind != endpointKind || !r.Change.Actions.Update() || r.moved() || r.Change.Importing != nil:
		return "--apply only updates endpoints in place"
	case r.invokes:
		return "the update would invoke an action"
	case slices.ContainsFunc(endpointSettings, r.unknown):
		return "a new value is not known until the apply, so it cannot be checked"
	}
	return ""
}

// vetUpdate judges an update in place by the endpoint as it is now, and by its past.
func (p *pass) vetUpdate(ctx context.Context, r *resource, endpoint *api.Endpoint) (*hold, error) {
	if endpoint == nil {
		return &hold{reason: "the endpoint is not on this gateway"}, nil
	}
	history, err := p.history(ctx, endpoint.ID)
	switch {
	case err != nil:
		return nil, err
	case slices.ContainsFunc(r.changed(), func(name string) bool { return history.appliedPast(name, r.after[name]) }):
		return &hold{reason: "it would undo an earlier apply, so this copy of the configuration may be out of date"}, nil
	case endpoint.Enabled || r.after["enabled"] == false:
		return nil, nil
	case !endpoint.AutoDisabled:
		return &hold{reason: "a person switched the endpoint off, and the update would switch it on"}, nil
	case r.changes("url"):
		return nil, nil // The gateway gave up on another URL than the one to come.
	}
	return p.vetRelease(ctx, endpoint, history)
}

// appliedPast reports whether an apply has moved the attribute on from the value, and none has brought it back.
func (h history) appliedPast(attribute string, value any) bool {
	// This is the audit log's spelling.
	text, isText := value.(string)
	if attribute == "url" {
		text = platform.RedactURL(text)
	} else if !isText && value != nil {
		text = spell(value)
	}
	for _, e := range h {
		for _, c := range e.Changes {
			if c.Field != attribute || byHand(&e) || !did("update")(e) {
				continue
			}
			// A remark follows a URL of which only the query changed.
			if c.To == text || attribute == "url" && strings.HasPrefix(c.To, text+" ") {
				return false
			}
			if c.From == text {
				return true
			}
		}
	}
	return false
}

// vetRelease judges switching on an endpoint that the gateway switched off.
func (p *pass) vetRelease(ctx context.Context, endpoint *api.Endpoint, history history) (*hold, error) {
	switchOffs := slices.DeleteFunc(history, func(e api.AuditEntry) bool {
		return !did("disable")(e) || p.now.Sub(e.At) > relapseWindow
	})
	if len(switchOffs) > 1 {
		return &hold{reason: "the gateway has switched the endpoint off twice in " + api.Duration(relapseWindow).String()}, nil
	}
	probe, err := p.client.ProbeEndpoint(ctx, endpoint.ID)
	switch {
	case err != nil:
		return nil, err
	case !probe.OK:
		return &hold{"the receiver still fails the gateway's probe", []string{probe.Problem}}, nil
	case slices.Contains([]int{http.StatusGone, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}, probe.StatusCode):
		return &hold{reason: "the receiver still answers " + http.StatusText(probe.StatusCode)}, nil
	}
	return nil, nil
}

// holdTriggers holds the updates that a replace_triggered_by may be waiting for.
// Once such an update was made alone, no later plan would have the replacement.
func holdTriggers(planned *plan, held map[string]*hold) {
	triggers := map[string]string{}
	for _, r := range planned.changes {
		if r.ActionReason == tfjson.ActionReasonReplaceByTriggers {
			for _, block := range r.dependsOn {
				triggers[block] = r.Address
			}
		}
	}
	for _, r := range planned.changes {
		if replaced := triggers[r.block()]; replaced != "" && held[r.Address] == nil {
			held[r.Address] = &hold{"the configuration replaces another resource along with it", []string{replaced}}
		}
	}
}

// holdDependents also holds the updates that Terraform would not make without
// a held change, so that they do not block the others. A target brings along
// every instance of each block that it depends on, and no target can be
// planned while a move is left out.
func holdDependents(planned *plan, held map[string]*hold) {
	if i := slices.IndexFunc(planned.changes, (*resource).moved); i >= 0 {
		for _, address := range planned.addresses(held) {
			held[address] = &hold{"Terraform makes no single update until a move has been applied", []string{planned.changes[i].Address}}
		}
	}
	for before := -1; before < len(held); {
		before = len(held)
		blocks := map[string]string{}
		for _, r := range planned.changes {
			if held[r.Address] != nil {
				blocks[r.block()] = r.Address
			}
		}
		for _, r := range planned.changes {
			for _, block := range r.dependsOn {
				if blocks[block] != "" && held[r.Address] == nil {
					held[r.Address] = &hold{"it depends on a resource whose change needs a person", []string{"depends on " + blocks[block]}}
				}
			}
		}
	}
}
