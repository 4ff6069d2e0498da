package api

import "encoding/json"

// Nullable is a field of a PATCH for which null is a value. The zero Nullable
// is left out of the request and changes nothing.
type Nullable[T any] struct {
	Value T
	Set   bool
}

// Set makes a Nullable that is sent, as null if value is a nil slice.
func Set[T any](value T) Nullable[T] { return Nullable[T]{Value: value, Set: true} }

// IsZero tells encoding/json to omit the field.
func (n Nullable[T]) IsZero() bool { return !n.Set }

// MarshalJSON implements json.Marshaler.
func (n Nullable[T]) MarshalJSON() ([]byte, error) { return json.Marshal(n.Value) }

// UnmarshalJSON implements json.Unmarshaler.
func (n *Nullable[T]) UnmarshalJSON(data []byte) error {
	n.Set = true
	return json.Unmarshal(data, &n.Value)
}
