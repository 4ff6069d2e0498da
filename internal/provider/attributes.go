package provider

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"

	"terraform-provider-payhook/internal/api"
)

// Attributes that several resources have.

var descriptionAttribute = schema.StringAttribute{
	MarkdownDescription: fmt.Sprintf("A note for people, of up to %d characters.", api.MaxDescriptionLength),
	Optional:            true,
	Validators:          validDescription,
}

func durationAttribute(value api.Duration, description string) schema.Attribute {
	return schema.StringAttribute{
		MarkdownDescription: fmt.Sprintf("%s Defaults to `%s`.", description, value),
		Optional:            true,
		Computed:            true,
		Default:             stringdefault.StaticString(value.String()),
		Validators:          validDuration,
	}
}

func flagAttribute(value bool, description string) schema.Attribute {
	return schema.BoolAttribute{
		MarkdownDescription: fmt.Sprintf("%s Defaults to `%t`.", description, value),
		Optional:            true,
		Computed:            true,
		Default:             booldefault.StaticBool(value),
	}
}
