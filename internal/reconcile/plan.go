package reconcile

import (
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"terraform-provider-payhook/internal/platform"
)

// plan is what the reconciler needs of a saved plan.
type plan struct {
	file string
	// sources and endpoints hold what is in the state and exists, by id.
	sources, endpoints map[string]*resource
	// changes holds every resource that an apply would write to, in any way.
	changes      []*resource
	failedChecks []tfjson.CheckResultDynamic
	// hasPayhook is false for a configuration with no source or endpoint at all.
	hasPayhook bool
	// invokes reports that an apply would invoke an action.
	invokes bool
}

// The kinds of Payhook resource that the reconciler tells apart.
const (
	sourceKind   = "source"
	endpointKind = "endpoint"
	secretKind   = "secret"
	resendKind   = "resend"
)

// resource is one instance of a managed resource in a plan.
type resource struct {
	*tfjson.ResourceChange
	kind          string // empty for another provider's
	before, after attributes
	// recorded is the state before the refresh, if the refresh found a difference.
	recorded  attributes
	vanished  bool     // it was in the state, and the refresh found it gone
	dependsOn []string // resource blocks, as block gives them
	invokes   bool     // its change triggers an action
}

// attributes are those of a resource of any type, as a plan's JSON has them.
type attributes map[string]any

func attributesOf(value any) attributes {
	object, _ := value.(map[string]any)
	return object
}

func (a attributes) text(name string) string {
	text, _ := a[name].(string)
	return text
}

func readPlan(file string, shown *tfjson.Plan) *plan {
	p := &plan{file: file, sources: map[string]*resource{}, endpoints: map[string]*resource{}, invokes: len(shown.ActionInvocations) > 0}
	drift := map[string]*tfjson.Change{}
	for _, d := range shown.ResourceDrift {
		drift[d.Address] = d.Change
	}
	triggers := map[string]bool{}
	for _, action := range shown.ActionInvocations {
		if trigger := action.LifecycleActionTrigger; trigger != nil {
			triggers[trigger.TriggeringResourceAddress] = true
		}
	}
	dependencies := map[string][]string{}
	if shown.PriorState != nil && shown.PriorState.Values != nil {
		collectDependencies(shown.PriorState.Values.RootModule, dependencies)
	}

	for _, change := range shown.ResourceChanges {
		if change.Mode != tfjson.ManagedResourceMode {
			continue
		}
		r := &resource{
			ResourceChange: change,
			before:         attributesOf(change.Change.Before),
			after:          attributesOf(change.Change.After),
			dependsOn:      dependencies[change.Address],
			invokes:        triggers[change.Address],
		}
		if path.Base(change.ProviderName) == "payhook" {
			r.kind = change.Type[strings.LastIndex(change.Type, "_")+1:]
		}
		if d := drift[change.Address]; d != nil {
			r.recorded, r.vanished = attributesOf(d.Before), d.Actions.Delete()
		}
		p.add(r)
	}
	for _, check := range shown.Checks {
		for _, instance := range check.Instances {
			if instance.Status == tfjson.CheckStatusFail {
				p.failedChecks = append(p.failedChecks, instance)
			}
		}
	}
	return p
}

func (p *plan) add(r *resource) {
	if index := map[string]map[string]*resource{sourceKind: p.sources, endpointKind: p.endpoints}[r.kind]; index != nil {
		p.hasPayhook = true
		if id := r.before.text("id"); id != "" {
			index[id] = r
		}
	}
	if !r.Change.Actions.NoOp() || r.moved() || r.Change.Importing != nil {
		p.changes = append(p.changes, r)
	}
}

func collectDependencies(module *tfjson.StateModule, into map[string][]string) {
	if module == nil {
		return
	}
	for _, r := range module.Resources {
		into[r.Address] = r.DependsOn
	}
	for _, child := range module.ChildModules {
		collectDependencies(child, into)
	}
}

func (r *resource) moved() bool { return r.PreviousAddress != "" && r.PreviousAddress != r.Address }

// last returns the latest attributes known of the existing object, also of one that has vanished.
func (r *resource) last() attributes {
	if r.before == nil {
		return r.recorded
	}
	return r.before
}

var instanceKey = regexp.MustCompile(`\[(?:\d+|"(?:\\.|[^"\\])*")\]`)

// block is the address without instance keys, which is how Terraform names a dependency.
func (r *resource) block() string { return instanceKey.ReplaceAllString(r.Address, "") }

// changed lists, sorted, the attributes that the apply would or might change.
func (r *resource) changed() []string {
	names := attributes{}
	maps.Copy(names, r.before)
	maps.Copy(names, r.after)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(names)), func(name string) bool { return !r.changes(name) })
}

func (r *resource) changes(name string) bool {
	return r.unknown(name) || !reflect.DeepEqual(r.before[name], r.after[name])
}

// drifted reports whether the refresh found the attribute changed.
func (r *resource) drifted(name string) bool {
	return r.recorded != nil && !reflect.DeepEqual(r.recorded[name], r.before[name])
}

func (r *resource) unknown(name string) bool {
	return marked(attributesOf(r.Change.AfterUnknown)[name])
}

func (r *resource) sensitive(name string) bool {
	return marked(attributesOf(r.Change.BeforeSensitive)[name]) || marked(attributesOf(r.Change.AfterSensitive)[name])
}

// marked reports whether any leaf of one of a plan's trees of flags is set.
func marked(flags any) bool {
	switch flags := flags.(type) {
	case bool:
		return flags
	case []any:
		return slices.ContainsFunc(flags, marked)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(flags)), marked)
	}
	return false
}

// hidden stands for a value that the configuration marks as sensitive.
const hidden = "(sensitive)"

// difference shows one attribute's change.
func (r *resource) difference(name string) Difference {
	d := Difference{Attribute: name, Found: spell(r.before[name]), Wanted: spell(r.after[name])}
	if name == "url" {
		d.Found, d.Wanted = platform.RedactURL(d.Found), platform.RedactURL(d.Wanted)
	}
	if r.sensitive(name) {
		d.Found, d.Wanted = hidden, hidden
	}
	if r.unknown(name) {
		d.Wanted = "(known after apply)"
	}
	return d
}

func spell(value any) string {
	if text, ok := value.(string); ok && text != "" {
		return text
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It was decoded from JSON.
	return strings.TrimSpace(text.String())
}
