package web

import (
	"bytes"
	"crypto/rand"
	"embed"
	"errors"
	"html/template"
	"io/fs"
	"math"
	"net/http"
	"path"
	"strconv"
	"strings"

	"terraform-provider-payhook/internal/api"
)

//go:embed templates
var templateFiles embed.FS

// parsePages gives each page its own copy of the layout, under the name of its file.
func parsePages(funcs template.FuncMap) map[string]*template.Template {
	layout := template.Must(template.New("layout.html").Funcs(funcs).ParseFS(templateFiles, "templates/*.html"))
	files, _ := fs.Glob(templateFiles, "templates/pages/*.html") // fails only on a bad pattern
	pages := map[string]*template.Template{}
	for _, file := range files {
		pages[strings.TrimSuffix(path.Base(file), ".html")] = template.Must(template.Must(layout.Clone()).ParseFS(templateFiles, file))
	}
	return pages
}

// frame is what the layout shows around a page.
type frame struct {
	Title, Section string
	// Notice says what the last form did.
	Notice string
	// Moving makes the script fetch the page again until it is false.
	Moving bool
	Page   any

	// render fills in the rest.
	Root, Self, Actor, Problem, Key string
	Operates                        bool
}

func (h *Handler) render(v *visit, page string, f frame) error {
	status := http.StatusOK
	if p := v.refusal; p != nil {
		status, f.Problem = p.Status, sentence(p.Detail)
		if !p.RetryAt.IsZero() {
			v.w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(p.RetryAt.Sub(h.store.Now()).Seconds()))))
		}
	}
	return h.write(v, status, page, f)
}

func (h *Handler) write(v *visit, status int, page string, f frame) error {
	f.Root, f.Self, f.Actor, f.Operates, f.Key = v.toRoot(), v.self(), v.who.Name, v.operates(), rand.Text()
	var out bytes.Buffer
	if err := h.pages[page].Execute(&out, f); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = out.WriteTo(v.w) // fails only when the browser has left
	return nil
}

// refuse shows the page that holds a form again, with the rule that err says
// the form broke. Any other error is returned.
func (h *Handler) refuse(v *visit, err error, page func(*visit) error) error {
	if !v.noteRefusal(err) {
		return err
	}
	return page(v)
}

func (v *visit) noteRefusal(err error) bool {
	p, ok := errors.AsType[*api.Problem](err)
	if !ok || p.Status >= http.StatusInternalServerError {
		return false
	}
	if v.refusal == nil {
		v.refusal = p
	}
	return true
}

// problemPage answers a request that has no page to show.
func (h *Handler) problemPage(v *visit, err error) {
	p, ok := errors.AsType[*api.Problem](h.store.Classify(err))
	if !ok {
		p = api.Errorf(api.ErrInternal, "the gateway could not answer: its log says why")
	}
	if p.Status >= http.StatusInternalServerError && v.Context().Err() == nil {
		h.log.ErrorContext(v.Context(), "a page of the delivery log failed", "route", v.Pattern, "error", err)
	}
	if err := h.write(v, p.Status, "problem", frame{Title: p.Title, Page: sentence(p.Detail)}); err != nil {
		http.Error(v.w, p.Detail, p.Status)
	}
}
