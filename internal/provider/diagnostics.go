package provider

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"terraform-provider-payhook/internal/api"
)

// failed reports err, if there is one, at the attribute that the gateway blames.
func failed(diags *diag.Diagnostics, summary string, err error) bool {
	if err == nil {
		return false
	}
	switch problem, ok := errors.AsType[*api.Problem](err); {
	case ok && problem.Field != "":
		diags.AddAttributeError(path.Root(problem.Field), summary, err.Error())
	case errors.Is(err, context.Canceled):
		diags.AddError(summary, "Interrupted before the gateway answered. Plan again to see what is left to do.")
	default:
		diags.AddError(summary, err.Error())
	}
	return true
}

// unlessGone passes over the gateway's word that something does not exist.
func unlessGone(err error) error {
	if errors.Is(err, api.ErrNotFound) {
		return nil
	}
	return err
}

// found reports whether a read succeeded, and any error but that its object is gone.
func found(diags *diag.Diagnostics, summary string, err error) bool {
	failed(diags, summary, unlessGone(err))
	return err == nil
}

// reportRefusal says in the plan that the apply would refuse a delete. For
// -replace that takes an error, since Terraform drops the warnings of that step.
func reportRefusal(diags *diag.Diagnostics, severity diag.Severity, what, refusal string) {
	if refusal == "" {
		return
	}
	add := diags.AddWarning
	if severity == diag.SeverityError {
		add = diags.AddError
	}
	add("The gateway will refuse to delete "+what, refusal+".\n\nTo delete it all the same, set force_destroy = true and apply that by itself first.")
}

func addBug(diags *diag.Diagnostics, err error) {
	diags.AddError("Internal error in the Payhook provider", "Please report this: "+err.Error())
}
