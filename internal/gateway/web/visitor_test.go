package web_test

import (
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"terraform-provider-payhook/internal/api"
)

// visitor speaks HTTP to the pages, and follows no redirect by itself.
type visitor struct {
	t *testing.T
	// base is the URL of the first page.
	base   string
	header http.Header
}

func (s *site) stranger() visitor { return visitor{s.t, s.URL + "/log/", http.Header{}} }

func (s *site) signIn(token api.Secret) visitor {
	s.t.Helper()
	cookie := s.stranger().post("sign-in", url.Values{"token": {string(token)}}).is(http.StatusSeeOther).cookie()
	return s.stranger().with("Cookie", cookie.Name+"="+cookie.Value)
}

func (v visitor) with(name, value string) visitor {
	v.header = maps.Clone(v.header)
	v.header.Set(name, value)
	return v
}

func (v visitor) get(path string) *page {
	v.t.Helper()
	return v.do(http.MethodGet, v.base+path, nil)
}

func (v visitor) post(path string, form url.Values) *page {
	v.t.Helper()
	return v.do(http.MethodPost, v.base+path, form)
}

func (v visitor) do(method, address string, form url.Values) *page {
	v.t.Helper()
	req, err := http.NewRequestWithContext(v.t.Context(), method, address, strings.NewReader(form.Encode()))
	ok(v.t, err)
	req.Header = v.header.Clone()
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Close = true
	res, err := http.DefaultTransport.RoundTrip(req)
	ok(v.t, err)
	defer res.Body.Close()
	raw, err := io.ReadAll(res.Body)
	ok(v.t, err)
	doc, err := html.Parse(strings.NewReader(string(raw)))
	ok(v.t, err)
	return &page{v, req.URL, res.StatusCode, res.Header, string(raw), doc}
}

// page is a reply, parsed as a browser would.
type page struct {
	by     visitor
	url    *url.URL
	status int
	header http.Header
	raw    string
	doc    *html.Node
}

func (p *page) is(status int) *page {
	p.by.t.Helper()
	if p.status != status {
		p.by.t.Fatalf("%s: got status %d, want %d:\n%s", p.url, p.status, status, p.text())
	}
	return p
}

func (p *page) says(phrases ...string) *page {
	p.by.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(p.text(), phrase) {
			p.by.t.Errorf("%s does not say %q:\n%s", p.url, phrase, p.text())
		}
	}
	return p
}

func (p *page) omits(phrases ...string) *page {
	p.by.t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(p.raw, phrase) {
			p.by.t.Errorf("%s holds %q:\n%s", p.url, phrase, p.text())
		}
	}
	return p
}

func (p *page) cookie() *http.Cookie {
	p.by.t.Helper()
	cookie, err := http.ParseSetCookie(p.header.Get("Set-Cookie"))
	ok(p.by.t, err)
	return cookie
}

// location is where a redirect leads.
func (p *page) location() *url.URL {
	p.by.t.Helper()
	to, err := p.url.Parse(p.is(http.StatusSeeOther).header.Get("Location"))
	ok(p.by.t, err)
	return to
}

func (p *page) follow() *page {
	p.by.t.Helper()
	return p.by.do(http.MethodGet, p.location().String(), nil)
}

// next is the next page of a list, or nil.
func (p *page) next() *page {
	p.by.t.Helper()
	if links := p.all("a", "rel", "next"); len(links) > 0 {
		return p.by.get(strings.TrimPrefix(attribute(links[0], "href"), "./")).is(http.StatusOK)
	}
	return nil
}

// listed returns the ids of the rows of a list, from this page to the last.
func (p *page) listed(kind string) (ids []string) {
	p.by.t.Helper()
	for ; p != nil; p = p.next() {
		for _, a := range p.all("a", "class", "name") {
			if id, found := strings.CutPrefix(attribute(a, "href"), kind+"/"); found {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// form is what the page's forms send when nothing is filled in.
func (p *page) form() url.Values {
	p.by.t.Helper()
	return url.Values{"key": {attribute(p.one("input", "name", "key"), "value")}}
}

// all finds the elements with a tag whose attribute has a value. An empty name matches any.
func (p *page) all(tag, name, value string) (found []*html.Node) {
	for n := range p.doc.Descendants() {
		if n.Type == html.ElementNode && n.Data == tag && attribute(n, name) == value {
			found = append(found, n)
		}
	}
	return found
}

func (p *page) one(tag, name, value string) *html.Node {
	p.by.t.Helper()
	found := p.all(tag, name, value)
	if len(found) == 0 {
		p.by.t.Fatalf("%s has no <%s %s=%q>:\n%s", p.url, tag, name, value, p.text())
	}
	return found[0]
}

func (p *page) text() string { return strings.Join(strings.Fields(textOf(p.doc)), " ") }

func textOf(n *html.Node) string {
	var text strings.Builder
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			text.WriteString(d.Data)
		} else if d.Data == "td" || d.Data == "dd" {
			text.WriteString(" ")
		}
	}
	return text.String()
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
