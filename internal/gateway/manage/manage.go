// Package manage holds the rules for configuration: sources, endpoints, their
// secrets, and tokens. Each change commits together with its audit entry.
package manage

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/egress"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/platform"
)

// Service applies the rules to a store. Its errors are [api.Problem]s, or the
// store's own. Its reads use the catalog as it is: [Service.Authenticate] syncs it.
type Service struct {
	Store  *store.Store
	Sender *egress.Sender
	// PublicURL is where the platforms reach the gateway, without a closing slash.
	PublicURL  string
	AdminToken api.Secret
}

// set copies a field of a PATCH, if it was given.
func set[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}

// parsePlatform reads the platform field of a request. Empty gives nil.
func parsePlatform(name string) (p *platform.Platform, err error) {
	if name != "" {
		if p, err = platform.ByName(name); err != nil {
			err = api.Invalid("platform", "%v", err)
		}
	}
	return p, err
}

// diff lists the attributes in which two settings differ, for the audit log.
func diff[S api.SourceSettings | api.EndpointSettings](before, after S) ([]api.Change, error) {
	var sides [2]map[string]json.RawMessage
	for i, settings := range []S{before, after} {
		doc, err := json.Marshal(settings)
		if err == nil {
			err = json.Unmarshal(doc, &sides[i])
		}
		if err != nil {
			return nil, err
		}
	}
	fields := maps.Clone(sides[0])
	maps.Copy(fields, sides[1])
	var changes []api.Change
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		if bytes.Equal(sides[0][field], sides[1][field]) {
			continue
		}
		c := api.Change{Field: field, From: plain(sides[0][field]), To: plain(sides[1][field])}
		if field == "url" {
			if c.From, c.To = platform.RedactURL(c.From), platform.RedactURL(c.To); c.From == c.To {
				c.To += " (with another query)"
			}
		}
		changes = append(changes, c)
	}
	return changes, nil
}

// plain is a JSON value for people: a string loses its quotes, and null is empty.
func plain(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
