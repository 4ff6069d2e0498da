// Package web serves the delivery log: pages rendered on the server from
// embedded templates, behind a token sign-in. It holds no rule of its own:
// what its buttons do is decided by package events, as for /v1.
//
// Every link and redirect is relative, so the pages work under whatever
// scheme, host and path a proxy gives them.
package web

import (
	"html/template"
	"log/slog"
	"net/http"
	"strings"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/events"
	"terraform-provider-payhook/internal/gateway/manage"
	"terraform-provider-payhook/internal/gateway/store"
)

// root is the path under which the pages are served.
const root = "/log/"

// maxFormBytes bounds a form; the largest holds a token and a link.
const maxFormBytes = 16 << 10

// anyone is the scope of a route that needs no session.
const anyone api.Scope = ""

// Handler serves the pages.
type Handler struct {
	store  *store.Store
	events *events.Service
	manage *manage.Service
	log    *slog.Logger

	sessions sessions
	assets   assets
	pages    map[string]*template.Template
}

// New makes a handler.
func New(eventService *events.Service, manageService *manage.Service, log *slog.Logger) *Handler {
	h := &Handler{store: eventService.Store, events: eventService, manage: manageService, log: log, assets: loadAssets()}
	h.sessions, h.pages = newSessions(h.store), parsePages(h.templateFuncs())
	return h
}

// route is a method and a path below [root], and the scope that they need.
type route struct {
	method, path string
	need         api.Scope
	serve        func(*visit) error
}

func (h *Handler) routes() []route {
	const get, post = http.MethodGet, http.MethodPost
	return []route{
		{get, "static/{name}", anyone, h.assets.serve},
		{get, "sign-in", anyone, h.signInPage},
		{post, "sign-in", anyone, h.signIn},
		{post, "sign-out", anyone, h.signOut},
		{get, "{$}", api.ScopeRead, h.endpointsPage},
		{get, "endpoints/{id}", api.ScopeRead, h.endpointPage},
		{post, "endpoints/{id}/resend-failed", api.ScopeOperate, h.resendFailed},
		{post, "endpoints/{id}/retry-now", api.ScopeOperate, h.retryNow},
		{get, "messages", api.ScopeRead, h.messagesPage},
		{get, "messages/{id}", api.ScopeRead, h.messagePage},
		{get, "messages/{id}/body", api.ScopeOperate, h.downloadBody},
		{post, "messages/{id}/resend", api.ScopeOperate, h.resend},
		{get, "sources", api.ScopeRead, h.sourcesPage},
		{get, "sources/{id}", api.ScopeRead, h.sourcePage},
		{get, "", anyone, func(*visit) error { return api.Errorf(api.ErrNotFound, "there is no page at this address") }},
	}
}

// Mount adds the pages to mux, and leads / to them.
func (h *Handler) Mount(mux *http.ServeMux) {
	enter := func(w http.ResponseWriter, _ *http.Request) { seeOther(w, "."+root) }
	mux.HandleFunc("GET /{$}", enter)
	mux.HandleFunc("GET "+strings.TrimSuffix(root, "/"), enter)

	origins := http.NewCrossOriginProtection()
	for _, rt := range h.routes() {
		mux.HandleFunc(rt.method+" "+root+rt.path, func(w http.ResponseWriter, r *http.Request) {
			protect(w.Header())
			v := &visit{Request: r, w: w}
			var err error
			if origins.Check(r) != nil {
				err = api.Errorf(api.ErrForbidden, "this request came from another site, so nothing was done: open the delivery log and try again there")
			} else {
				err = h.serve(v, rt)
			}
			if err != nil {
				h.problemPage(v, err)
			}
		})
	}
}

func protect(header http.Header) {
	header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "+
		"form-action 'self'; base-uri 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'")
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	// With no-referrer, a browser would also withhold the Origin of a form, which sign-in reads.
	header.Set("Referrer-Policy", "same-origin")
}

func (h *Handler) serve(v *visit, rt route) error {
	if err := v.parseForm(); err != nil {
		return err
	}
	if rt.need == anyone {
		return rt.serve(v)
	}
	switch signedIn, err := h.resume(v); {
	case err != nil:
		return err
	case !signedIn:
		v.askToSignIn()
		return nil
	}
	if err := v.who.Need(rt.need); err != nil {
		return err
	}
	return rt.serve(v)
}
