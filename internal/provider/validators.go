package provider

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
)

// textRule validates a string with a function that lists its faults. It passes
// over null and unknown values; Terraform validates again once they are known.
type textRule struct {
	summary string
	faults  func(text string) []string
}

var _ validator.String = textRule{}

func (r textRule) Description(context.Context) string { return r.summary }

func (r textRule) MarkdownDescription(context.Context) string { return r.summary }

func (r textRule) ValidateString(_ context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	r.check(req.Path, req.ConfigValue, &resp.Diagnostics)
}

func (r textRule) check(at path.Path, value types.String, diags *diag.Diagnostics) {
	if !known(value) {
		return
	}
	for _, fault := range r.faults(value.ValueString()) {
		diags.AddAttributeError(at, r.summary, fmt.Sprintf("%s: %s.", at, fault))
	}
}

// checkedBy makes validators of a check that the gateway also runs.
func checkedBy(summary string, check func(text string) error) []validator.String {
	return []validator.String{textRule{summary, func(text string) []string {
		if err := check(text); err != nil {
			return []string{err.Error()}
		}
		return nil
	}}}
}

// parsedBy is checkedBy for a parser.
func parsedBy[T any](summary string, parse func(text string) (T, error)) []validator.String {
	return checkedBy(summary, func(text string) error {
		_, err := parse(text)
		return err
	})
}

var (
	validDescription  = checkedBy("Invalid description", api.CheckDescription)
	validDuration     = parsedBy("Invalid duration", api.ParseDuration)
	validEndpointName = checkedBy("Invalid endpoint name", api.CheckName)
	validSourceName   = checkedBy("Invalid source name", api.CheckSourceName)
	validEventType    = checkedBy("Invalid event type", api.CheckEventType)
	validPlatform     = parsedBy("Invalid platform", platform.ByName)
	validTime         = parsedBy("Invalid time", parseTime)

	// An empty id would select everything, where the user meant one thing.
	validID = checkedBy("Invalid id", func(text string) error {
		switch trimmed := strings.TrimSpace(text); {
		case trimmed == "":
			return errors.New("it is empty: give an id")
		case trimmed != text:
			return fmt.Errorf("%q starts or ends with white space: remove it, for example with trimspace()", text)
		}
		return nil
	})
)

func urlRule(p *platform.Platform) textRule { return textRule{"Invalid webhook URL", p.URLProblems} }

// someEventTypes refuses an empty set, which could be meant as all or as none.
type someEventTypes struct{}

var _ validator.Set = someEventTypes{}

func (someEventTypes) Description(context.Context) string { return "Invalid event types" }

func (r someEventTypes) MarkdownDescription(ctx context.Context) string { return r.Description(ctx) }

func (r someEventTypes) ValidateSet(ctx context.Context, req validator.SetRequest, resp *validator.SetResponse) {
	if known(req.ConfigValue) && len(req.ConfigValue.Elements()) == 0 {
		resp.Diagnostics.AddAttributeError(req.Path, r.Description(ctx),
			fmt.Sprintf("%s: an empty set would take no event: omit it to take all, or set enabled = false.", req.Path))
	}
}

// validSecret passes a blank value, which counts as absent: see [suppliedSecret.text].
func validSecret(p *platform.Platform) []validator.String {
	return checkedBy("Invalid secret", func(text string) error {
		if strings.TrimSpace(text) == "" {
			return nil
		}
		_, err := p.ParseKey(text)
		return err
	})
}
