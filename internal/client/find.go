package client

import (
	"context"
	"errors"
	"slices"
	"strings"

	"terraform-provider-payhook/internal/api"
)

// What each kind of id starts with.
const (
	SourcePrefix   = "src_"
	EndpointPrefix = "ep_"
	MessagePrefix  = "msg_"
	EventPrefix    = "evt_"
	TokenPrefix    = "tok_"
)

// FindSource looks a source up by id, "name" or "platform/name", in any letter
// case. If platform is not empty, the source must be of that platform. No match
// is [api.ErrNotFound], and several are [ErrAmbiguous].
func (c *Client) FindSource(ctx context.Context, ref, platform string) (api.Source, error) {
	return finder[api.Source]{
		kind: "source", prefix: SourcePrefix, forms: []string{"platform", "source-name"},
		get: func(id string) (api.Source, error) { return c.Source(ctx, id) },
		list: func(parts []string) ([]api.Source, error) {
			return Collect(c.Sources(ctx, api.SourceQuery{Platform: parts[0], Name: parts[1]}))
		},
		path: func(s api.Source) []string { return []string{s.Platform, s.Name} },
	}.find(ref, platform)
}

// FindEndpoint looks an endpoint up by id, "name", "source-name/name" or
// "platform/source-name/name", and is otherwise like [Client.FindSource].
func (c *Client) FindEndpoint(ctx context.Context, ref, platform string) (api.Endpoint, error) {
	return finder[api.Endpoint]{
		kind: "endpoint", prefix: EndpointPrefix, forms: []string{"platform", "source-name", "endpoint-name"},
		get: func(id string) (api.Endpoint, error) { return c.Endpoint(ctx, id) },
		list: func(parts []string) ([]api.Endpoint, error) {
			return Collect(c.Endpoints(ctx, api.EndpointQuery{Platform: parts[0], SourceName: parts[1], Name: parts[2]}))
		},
		path: func(e api.Endpoint) []string { return []string{e.Platform, e.SourceName, e.Name} },
	}.find(ref, platform)
}

// finder resolves references to one kind of thing.
type finder[T any] struct {
	kind, prefix string
	// forms names the parts of a full path. A reference may omit leading ones.
	forms []string
	get   func(id string) (T, error)
	// list takes a full path, in which an empty part matches anything.
	list func(parts []string) ([]T, error)
	path func(T) []string
}

func (f finder[T]) find(ref, platform string) (T, error) {
	var none T
	ref = strings.TrimSpace(ref)
	found, err := f.matches(ref)
	if err != nil {
		return none, err
	}
	if len(found) == 0 {
		return none, api.Errorf(api.ErrNotFound, "there is no %s %q: give an id or %s, as `payhook %ss list` shows them",
			f.kind, ref, strings.Join(f.forms[1:], "/"), f.kind)
	}
	if platform != "" {
		other := f.path(found[0])[0]
		found = slices.DeleteFunc(found, func(item T) bool { return !strings.EqualFold(f.path(item)[0], platform) })
		if len(found) == 0 {
			return none, api.Errorf(api.ErrInvalid, "%s %q is on the %s platform, not %s: treat it as a %s %s", f.kind, ref, other, platform, other, f.kind)
		}
	}
	if len(found) > 1 {
		const shown = 5
		var paths []string
		for _, item := range found[:min(len(found), shown)] {
			paths = append(paths, strings.Join(f.path(item), "/"))
		}
		return none, failf(ErrAmbiguous, "%q names %d %ss: give an id or a full name, such as %s", ref, len(found), f.kind, strings.Join(paths, " or "))
	}
	return found[0], nil
}

func (f finder[T]) matches(ref string) ([]T, error) {
	parts := strings.Split(ref, "/")
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	if len(parts) > len(f.forms) || slices.Contains(parts, "") {
		return nil, api.Errorf(api.ErrInvalid, "%q names no %s: give an id, %s or %s", ref, f.kind, strings.Join(f.forms[1:], "/"), strings.Join(f.forms, "/"))
	}
	if id := strings.ToLower(ref); len(parts) == 1 && strings.HasPrefix(id, f.prefix) {
		// A name may look like an id, so a miss goes on to the names.
		if item, err := f.get(id); !errors.Is(err, api.ErrNotFound) {
			return []T{item}, err
		}
	}
	parts = append(make([]string, len(f.forms)-len(parts)), parts...)
	parts[0] = strings.ToLower(parts[0])
	return f.list(parts)
}
