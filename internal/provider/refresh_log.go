package provider

import (
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/types"
)

// refreshLog remembers the resources of one type that this run has refreshed,
// under the attributes that make each unique. Terraform does not tell a provider
// of -replace or of a taint: it only plans a new resource in the old one's place.
type refreshLog[T any] struct{ byKey sync.Map }

func (l *refreshLog[T]) note(value T, key ...types.String) { l.byKey.Store(joinKey(key), value) }

func (l *refreshLog[T]) find(key ...types.String) (T, bool) {
	noted, _ := l.byKey.Load(joinKey(key))
	value, ok := noted.(T)
	return value, ok
}

// joinKey ignores letter case, as the gateway does in names.
func joinKey(parts []types.String) string {
	var key strings.Builder
	for _, part := range parts {
		key.WriteString(strings.ToLower(part.String()))
	}
	return key.String()
}
