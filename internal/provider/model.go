package provider

import (
	"context"
	"fmt"
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// A resource has one model for all platforms, while its schema holds only the
// attributes that its platform has. The framework's Get and Set demand an exact
// match, so decode and encode take their place: a field without an attribute
// stays null on the way in and is dropped on the way out.

// schemaType is what decode and encode need of a resource's schema.
type schemaType interface{ Type() attr.Type }

// decode reads a config, plan or state into M, a struct of attr.Value fields
// with tfsdk tags. Every field of a null object is null.
func decode[M any](ctx context.Context, schema schemaType, raw tftypes.Value, diags *diag.Diagnostics) M {
	var model M
	if raw.IsNull() {
		return model
	}
	var values map[string]tftypes.Value
	if err := raw.As(&values); err != nil {
		addBug(diags, err)
		return model
	}
	attrTypes := attributeTypes(schema)
	for field, target := range reflect.ValueOf(&model).Elem().Fields() {
		name := field.Tag.Get("tfsdk")
		attrType, ok := attrTypes[name]
		if !ok {
			continue
		}
		value, err := attrType.ValueFromTerraform(ctx, values[name])
		if err != nil {
			addBug(diags, fmt.Errorf("reading %s: %w", name, err))
			continue
		}
		target.Set(reflect.ValueOf(value))
	}
	return model
}

// encode is the reverse of decode.
func encode[M any](ctx context.Context, schema schemaType, model M, diags *diag.Diagnostics) tftypes.Value {
	attrTypes := attributeTypes(schema)
	object := tftypes.Object{AttributeTypes: make(map[string]tftypes.Type, len(attrTypes))}
	values := make(map[string]tftypes.Value, len(attrTypes))
	for field, source := range reflect.ValueOf(model).Fields() {
		name := field.Tag.Get("tfsdk")
		attrType, ok := attrTypes[name]
		if !ok {
			continue
		}
		object.AttributeTypes[name] = attrType.TerraformType(ctx)
		values[name] = tftypes.NewValue(object.AttributeTypes[name], nil)
		if value := source.Interface().(attr.Value); !value.IsNull() {
			raw, err := value.ToTerraformValue(ctx)
			if err != nil {
				addBug(diags, fmt.Errorf("writing %s: %w", name, err))
				continue
			}
			values[name] = raw
		}
	}
	return tftypes.NewValue(object, values)
}

func attributeTypes(schema schemaType) map[string]attr.Type {
	return schema.Type().(attr.TypeWithAttributeTypes).AttributeTypes()
}

// changed returns the planned value for a PATCH, or nil if it is as it was.
// Sending only changes leaves alone what someone altered since the plan.
func changed[V attr.Value, T any](planned, prior V, convert func(V) T) *T {
	if !differs(planned, prior) {
		return nil
	}
	return new(convert(planned))
}

// differs holds all nulls equal, which Equal does not for a collection's zero value.
func differs(a, b attr.Value) bool {
	return a.IsNull() != b.IsNull() || !a.IsNull() && !a.Equal(b)
}
