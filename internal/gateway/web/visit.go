package web

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"path"
	"strings"
	"unicode/utf8"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/manage"
	"terraform-provider-payhook/internal/gateway/store"
)

// visit is one request, and who made it.
type visit struct {
	*http.Request
	w http.ResponseWriter

	// who holds the session's token. It is zero before sign-in.
	who manage.Principal
	// refusal is why the form that was sent changed nothing; the page shows it.
	refusal *api.Problem
}

func (v *visit) operates() bool { return v.who.Need(api.ScopeOperate) == nil }

func (v *visit) parseForm() error {
	v.Body = http.MaxBytesReader(v.w, v.Body, maxFormBytes)
	err := v.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return api.Errorf(api.ErrTooLarge, "the form is over %d KiB: go back and shorten it", maxFormBytes>>10)
	}
	if err != nil {
		return api.Errorf(api.ErrInvalid, "the address or form is not properly encoded: go back and try again")
	}
	for name := range v.Form {
		// PostgreSQL takes neither as text.
		if value := v.Form.Get(name); !utf8.ValidString(value) || strings.ContainsRune(value, 0) {
			return api.Errorf(api.ErrInvalid, "the value of %.40q is not text: type it again", name)
		}
	}
	return nil
}

// field is a value of the form or query, without the white space that pasting adds.
func (v *visit) field(name string) string { return strings.TrimSpace(v.Form.Get(name)) }

// fields returns those of the named fields that have a value, for a form to pass on.
func (v *visit) fields(names ...string) map[string]string {
	values := map[string]string{}
	for _, name := range names {
		if value := v.field(name); value != "" {
			values[name] = value
		}
	}
	return values
}

// toRoot leads from the request's URL to [root], to which every link is relative.
func (v *visit) toRoot() string {
	return "./" + strings.Repeat("../", strings.Count(v.path(), "/"))
}

func (v *visit) path() string { return strings.TrimPrefix(v.URL.EscapedPath(), root) }

// pagePath is the page that was asked for or, for a form, the one that holds it.
func (v *visit) pagePath() string {
	if v.Method == http.MethodPost {
		return "./" + path.Dir(v.path())
	}
	return "./" + v.path()
}

// self links to the page with its query.
func (v *visit) self() string { return link(v.pagePath(), v.URL.Query()) }

// pager holds the links below a list; each is empty when it would lead nowhere.
type pager struct{ First, Next string }

func (v *visit) pager(nextCursor string) (p pager) {
	query := v.URL.Query()
	maps.DeleteFunc(query, func(name string, _ []string) bool { return noticeFields[name] })
	if query.Has("cursor") {
		query.Del("cursor")
		p.First = link(v.pagePath(), query)
	}
	if nextCursor != "" {
		query.Set("cursor", nextCursor)
		p.Next = link(v.pagePath(), query)
	}
	return p
}

func link(page string, query url.Values) string {
	if len(query) == 0 {
		return page
	}
	return page + "?" + query.Encode()
}

// redirect sends the browser to a link.
func (v *visit) redirect(to string) { seeOther(v.w, v.toRoot()+strings.TrimPrefix(to, "./")) }

// seeOther keeps the location relative, which http.Redirect would not.
func seeOther(w http.ResponseWriter, location string) {
	w.Header().Set("Location", location)
	w.WriteHeader(http.StatusSeeOther)
}

// changing returns the context for a change. Each rendering of a page gives
// its forms a new key, so the same form sent twice changes things once.
func (v *visit) changing() context.Context {
	caller := store.Caller{Actor: v.who.Name, Via: "delivery log"}
	if v.PostForm.Get("key") != "" {
		caller.Request = link(v.path(), v.PostForm)
		caller.IdempotencyKey = caller.Request
	}
	return store.WithCaller(v.Context(), caller)
}
