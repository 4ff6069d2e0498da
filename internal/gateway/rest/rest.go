// Package rest serves /v1: it checks the token, the scope and the request's
// limits, and hands the rest to the packages that hold the rules.
package rest

import (
	"context"
	"log/slog"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/events"
	"terraform-provider-payhook/internal/gateway/manage"
	"terraform-provider-payhook/internal/gateway/store"
)

// Handler serves /v1.
type Handler struct {
	manage *manage.Service
	events *events.Service
	store  *store.Store
	log    *slog.Logger

	mux  *http.ServeMux
	huma huma.API
	// scopes holds what each of mux's patterns needs. A pattern that is not here is not served.
	scopes map[string]api.Scope
}

// anyScope marks a route that every valid token may call.
const anyScope api.Scope = "any"

// New makes the handler.
func New(m *manage.Service, e *events.Service, log *slog.Logger) *Handler {
	config := huma.DefaultConfig("Payhook", api.Release)
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "/v1/openapi", "", "", nil
	config.RejectUnknownQueryParameters = true
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	schemas := config.Components.Schemas
	alias[[]string](schemas)
	alias[[]api.Duration](schemas)
	alias[*time.Time](schemas)

	h := &Handler{manage: m, events: e, store: m.Store, log: log, mux: http.NewServeMux()}
	h.scopes = map[string]api.Scope{"GET /v1/openapi.json": anyScope, "GET /v1/openapi.yaml": anyScope}
	h.huma = humago.New(h.mux, config)
	h.addSources()
	h.addEndpoints()
	h.addMessages()
	h.addAccess()
	return h
}

// alias documents and validates an api.Nullable[T] as a T.
func alias[T any](schemas huma.Registry) {
	schemas.RegisterTypeAlias(reflect.TypeFor[api.Nullable[T]](), reflect.TypeFor[T]())
}

type principalKey struct{}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set(api.VersionHeader, strconv.Itoa(api.Version))
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	admitted, err := h.admit(w, r)
	if err != nil {
		h.problem(r.Context(), err).write(w)
		return
	}
	h.mux.ServeHTTP(w, admitted)
}

// admit checks a request, the token first, and returns it with its caller in its context.
func (h *Handler) admit(w http.ResponseWriter, r *http.Request) (*http.Request, error) {
	scheme, token, _ := strings.Cut(strings.TrimSpace(r.Header.Get("Authorization")), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, api.Errorf(api.ErrUnauthorized, `the token is missing: send it as "Authorization: Bearer TOKEN"`)
	}
	who, err := h.manage.Authenticate(r.Context(), manage.TokenHash(api.Secret(token)))
	if err != nil {
		return nil, err
	}
	_, pattern := h.mux.Handler(r)
	scope, known := h.scopes[pattern]
	if !known {
		return nil, api.Errorf(api.ErrUnknownRoute, "this gateway (%s) has no %s %.200q: /v1/openapi.json lists its routes", api.Release, r.Method, r.URL.Path)
	}
	if scope != anyScope {
		if err := who.Need(scope); err != nil {
			return nil, err
		}
	}
	if err := checkQuery(r.URL.RawQuery); err != nil {
		return nil, err
	}
	body, err := bufferBody(w, r)
	if err != nil {
		return nil, err
	}
	caller := store.Caller{Actor: who.Name, Via: program(r.UserAgent())}
	if key := r.Header.Get(api.IdempotencyHeader); key != "" && r.Method == http.MethodPost {
		caller.IdempotencyKey, caller.Request = key, r.URL.RequestURI()+"\n"+string(body)
	}
	return r.WithContext(context.WithValue(store.WithCaller(r.Context(), caller), principalKey{}, who)), nil
}

// operation describes one route.
type operation struct {
	// pattern is a method and a path.
	pattern string
	scope   api.Scope
	id      string
	summary string
	// status is the code of a success.
	status int
}

type reply[T any] struct{ Body T }

// route serves an operation whose reply is JSON.
func route[I, O any](h *Handler, op operation, handle func(context.Context, *I) (O, error)) {
	register(h, op, func(ctx context.Context, in *I) (*reply[O], error) {
		out, err := handle(ctx, in)
		return &reply[O]{out}, err
	})
}

// remove serves an operation with no reply.
func remove[I any](h *Handler, op operation, handle func(context.Context, *I) error) {
	register(h, op, func(ctx context.Context, in *I) (*struct{}, error) { return &struct{}{}, handle(ctx, in) })
}

func register[I, O any](h *Handler, op operation, handle func(context.Context, *I) (*O, error)) {
	h.scopes[op.pattern] = op.scope
	method, path, _ := strings.Cut(op.pattern, " ")
	described := huma.Operation{
		Method: method, Path: path, OperationID: op.id, Summary: op.summary, DefaultStatus: op.status,
		Description: "Scope: " + string(op.scope) + ".", BodyReadTimeout: -1,
	}
	if method == http.MethodPost {
		described.Parameters = []*huma.Param{{
			Name: api.IdempotencyHeader, In: "header", Schema: &huma.Schema{Type: huma.TypeString},
			Description: "Repeating a request under the same key within a day changes nothing more.",
		}}
	}
	huma.Register(h.huma, described, func(ctx context.Context, in *I) (*O, error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, h.problem(ctx, err)
		}
		return out, nil
	})
}
