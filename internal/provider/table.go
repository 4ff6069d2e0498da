package provider

import (
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// table describes the objects that a data source makes of a T. Each attribute's
// name, description and value are said once, and thousands of rows need no reflection.
type table[T any] []column[T]

type column[T any] struct {
	name      string
	attribute schema.Attribute
	value     func(T) attr.Value
}

// textColumn is null for empty text.
func textColumn[T any](name, description string, get func(T) string) column[T] {
	return column[T]{name, schema.StringAttribute{MarkdownDescription: description, Computed: true}, func(row T) attr.Value { return optionalText(get(row)) }}
}

// timeColumn is null for the zero time.
func timeColumn[T any](name, description string, get func(T) time.Time) column[T] {
	return textColumn(name, description, func(row T) string { return timeText(get(row)).ValueString() })
}

func countColumn[T any](name, description string, get func(T) int) column[T] {
	return column[T]{name, schema.Int64Attribute{MarkdownDescription: description, Computed: true}, func(row T) attr.Value { return count(get(row)) }}
}

// statusColumn is null for zero.
func statusColumn[T any](name, description string, get func(T) int) column[T] {
	c := countColumn(name, description, get)
	c.value = func(row T) attr.Value { return optionalCount(get(row)) }
	return c
}

func flagColumn[T any](name, description string, get func(T) bool) column[T] {
	return column[T]{name, schema.BoolAttribute{MarkdownDescription: description, Computed: true}, func(row T) attr.Value { return types.BoolValue(get(row)) }}
}

func (t table[T]) attributes() map[string]schema.Attribute {
	attributes := make(map[string]schema.Attribute, len(t))
	for _, c := range t {
		attributes[c.name] = c.attribute
	}
	return attributes
}

func (t table[T]) objectAttribute(description string) schema.Attribute {
	return schema.SingleNestedAttribute{MarkdownDescription: description, Computed: true, Attributes: t.attributes()}
}

func (t table[T]) listAttribute(description string) schema.Attribute {
	return schema.ListNestedAttribute{MarkdownDescription: description, Computed: true, NestedObject: schema.NestedAttributeObject{Attributes: t.attributes()}}
}

func (t table[T]) rowType() types.ObjectType {
	attrTypes := make(map[string]attr.Type, len(t))
	for _, c := range t {
		attrTypes[c.name] = c.attribute.GetType()
	}
	return types.ObjectType{AttrTypes: attrTypes}
}

func (t table[T]) object(rowType types.ObjectType, row T) types.Object {
	values := make(map[string]attr.Value, len(t))
	for _, c := range t {
		values[c.name] = c.value(row)
	}
	return types.ObjectValueMust(rowType.AttrTypes, values)
}

// optional is null for nil.
func (t table[T]) optional(row *T) types.Object {
	if row == nil {
		return types.ObjectNull(t.rowType().AttrTypes)
	}
	return t.object(t.rowType(), *row)
}

// list is never null.
func (t table[T]) list(rows []T) types.List {
	rowType := t.rowType()
	elements := make([]attr.Value, len(rows))
	for i, row := range rows {
		elements[i] = t.object(rowType, row)
	}
	return types.ListValueMust(rowType, elements)
}
