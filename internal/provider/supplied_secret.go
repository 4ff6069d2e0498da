package provider

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-payhook/internal/api"
)

// suppliedSecret is a write-only attribute together with its _version.
//
// State cannot hold the value, so private state holds the gateway's version of
// the key as it was installed. When the gateway reports another, someone has
// changed the key, and a plan can say so without the value.
type suppliedSecret struct {
	attribute string
	value     types.String // from the configuration
	version   types.Int64  // as planned
	// From state; null for a new resource.
	priorVersion, gatewayVersion types.Int64
}

// addSuppliedSecret adds the pair of attributes. The version does not require
// the value, or every drift plan would need the secret.
func addSuppliedSecret(attributes map[string]schema.Attribute, name, description string, rules []validator.String, versionRules ...validator.Int64) {
	version := name + "_version"
	attributes[name] = schema.StringAttribute{
		MarkdownDescription: description + " Write-only: give it an ephemeral value, since a merely sensitive variable reaches the plan file. " +
			"It is needed only when `" + version + "` is new or changed, or to undo a change made outside Terraform; otherwise it may be null.",
		Optional:   true,
		Sensitive:  true,
		WriteOnly:  true,
		Validators: append(rules, stringvalidator.AlsoRequires(path.MatchRoot(version))),
	}
	attributes[version] = schema.Int64Attribute{
		MarkdownDescription: "Any number. Change it to send `" + name + "`, whose own changes Terraform cannot see.",
		Optional:            true,
		Validators:          versionRules,
	}
}

// text is the value, or empty if there is none. CI systems pass a secret that
// a job may not have as an empty variable, so blank counts as null.
func (s suppliedSecret) text() api.Secret {
	return api.Secret(strings.TrimSpace(s.value.ValueString()))
}

// plan reports whether the apply will send the value. If the resource was
// deleted elsewhere this is a drift plan, which must not need the value.
func (s suppliedSecret) plan(ctx context.Context, wasDeleted bool, private privateState, diags *diag.Diagnostics) bool {
	switch {
	case s.version.IsNull():
		return false
	case s.version.IsUnknown():
		return true
	case s.version.Equal(s.priorVersion):
		installed, ok := readPrivate[int64](ctx, private, s.attribute, diags)
		if !ok || installed == s.gatewayVersion.ValueInt64() {
			return false
		}
		diags.AddAttributeWarning(path.Root(s.attribute), "A supplied secret was changed outside Terraform",
			fmt.Sprintf("The gateway no longer holds what %[1]s installed. The apply installs it again, and needs its value. "+
				"To keep the other one instead, supply it as %[1]s and change %[1]s_version.", s.attribute))
	case s.value.IsUnknown() || s.text() != "":
	case s.gatewayVersion.IsNull() && wasDeleted:
		diags.AddAttributeWarning(path.Root(s.attribute), "The apply will need a secret",
			fmt.Sprintf("%s has no value. That is enough to plan, but creating this resource takes the secret itself.", s.attribute))
	default:
		s.require(fmt.Sprintf("%s_version is new or changed", s.attribute), diags)
	}
	return true
}

// forApply returns the value, which the plan has promised to send.
func (s suppliedSecret) forApply(diags *diag.Diagnostics) api.Secret {
	s.require("The secret was changed outside Terraform and has to be installed again", diags)
	return s.text()
}

func (s suppliedSecret) require(because string, diags *diag.Diagnostics) {
	if s.text() == "" {
		diags.AddAttributeError(path.Root(s.attribute), "Missing secret",
			fmt.Sprintf("%s, but %s is null or empty. Set the variable that feeds it; a saved plan needs it again when it is applied.", because, s.attribute))
	}
}

// installed records the gateway's version of the key that was just sent.
func (s suppliedSecret) installed(ctx context.Context, private privateState, version int64, diags *diag.Diagnostics) {
	writePrivate(ctx, private, s.attribute, version, diags)
}

// privateState is a resource's private state, whose type the framework does not export.
type privateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

func readPrivate[T any](ctx context.Context, private privateState, key string, diags *diag.Diagnostics) (value T, ok bool) {
	data, d := private.GetKey(ctx, key)
	diags.Append(d...)
	ok = len(data) > 0 && json.Unmarshal(data, &value) == nil
	return value, ok
}

func writePrivate[T any](ctx context.Context, private privateState, key string, value T, diags *diag.Diagnostics) {
	data, err := json.Marshal(value)
	if err != nil {
		addBug(diags, err)
		return
	}
	diags.Append(private.SetKey(ctx, key, data)...)
}

func deletePrivate(ctx context.Context, private privateState, key string, diags *diag.Diagnostics) {
	diags.Append(private.SetKey(ctx, key, nil)...)
}
