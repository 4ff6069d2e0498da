package web

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/manage"
	"terraform-provider-payhook/internal/gateway/store"
)

// sessionLength is how long a sign-in lasts.
const sessionLength = 12 * time.Hour

const insecure = "This page came over plain http, where anyone on the way could read your token. Open it over https, or on localhost through an SSH tunnel."

// sessions makes and reads cookies that hold a token's hash and an expiry,
// encrypted under a key that every replica derives from the store. They give
// away nothing of the token, and need no record on the server.
type sessions struct {
	// name tells one store from another, since browsers share cookies between the ports of a host.
	name string
	aead cipher.AEAD
}

func newSessions(s *store.Store) sessions {
	block, _ := aes.NewCipher(s.Digest("session key")) // a digest is 32 bytes, so neither call fails
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return sessions{"payhook_" + hex.EncodeToString(s.Digest("session name")[:4]), aead}
}

// cookie has no Path, so it applies to the folder of the sign-in page, wherever a proxy has put that.
func (s sessions) cookie(value string, maxAge int, secure bool) *http.Cookie {
	//nolint:gosec // Secure is off only for plain http on loopback
	return &http.Cookie{Name: s.name, Value: value, MaxAge: maxAge, Secure: secure, HttpOnly: true, SameSite: http.SameSiteLaxMode}
}

func (s sessions) seal(tokenHash string, now time.Time) string {
	claim := now.Add(sessionLength).Format(time.RFC3339) + " " + tokenHash
	return base64.RawURLEncoding.EncodeToString(s.aead.Seal(nil, nil, []byte(claim), nil))
}

func (s sessions) open(value string, now time.Time) (tokenHash string, ok bool) {
	sealed, err := base64.RawURLEncoding.DecodeString(value)
	if err != nil {
		return "", false
	}
	claim, err := s.aead.Open(nil, nil, sealed, nil)
	if err != nil {
		return "", false
	}
	ends, tokenHash, _ := strings.Cut(string(claim), " ")
	expiry, err := time.Parse(time.RFC3339, ends)
	return tokenHash, err == nil && now.Before(expiry)
}

// resume notes in v who is signed in, if anyone is. The token is looked up each time, so revoking it ends its sessions.
func (h *Handler) resume(v *visit) (signedIn bool, err error) {
	for _, cookie := range v.CookiesNamed(h.sessions.name) {
		tokenHash, ok := h.sessions.open(cookie.Value, h.store.Now())
		if !ok {
			continue
		}
		if v.who, err = h.manage.Authenticate(v.Context(), tokenHash); !errors.Is(err, api.ErrUnauthorized) {
			return err == nil, err
		}
	}
	return false, nil
}

// askToSignIn sends the browser to the sign-in page, and from there back.
func (v *visit) askToSignIn() {
	query := url.Values{}
	if self := v.self(); self != "./" {
		query.Set("next", self)
	}
	v.redirect(link("sign-in", query))
}

// ownPage matches the links that sign-in may lead to: none can leave [root].
var ownPage = regexp.MustCompile(`^\./([\w-]+(/[\w-]+)*)?(\?[!-~]*)?$`)

func (v *visit) next() string {
	if next := v.field("next"); ownPage.MatchString(next) {
		return next
	}
	return "./"
}

func (h *Handler) signInPage(v *visit) error {
	return h.render(v, "sign-in", frame{Title: "Sign in", Page: struct{ Next, Insecure string }{v.next(), insecure}})
}

func (h *Handler) signIn(v *visit) error {
	encrypted, local := v.transport()
	if !encrypted && !local {
		return h.refuse(v, api.Errorf(api.ErrForbidden, insecure), h.signInPage)
	}
	tokenHash := manage.TokenHash(api.Secret(v.PostForm.Get("token")))
	who, err := h.manage.Authenticate(v.Context(), tokenHash)
	switch {
	case errors.Is(err, api.ErrUnauthorized):
		err = api.Errorf(api.ErrUnauthorized, "this gateway has no such token: it may be mistyped or revoked")
	case err == nil && who.Need(api.ScopeRead) != nil:
		err = api.Errorf(api.ErrForbidden, "this token can only publish: sign in with a read, operate or admin token")
	}
	if err != nil {
		return h.refuse(v, err, h.signInPage)
	}
	http.SetCookie(v.w, h.sessions.cookie(h.sessions.seal(tokenHash, h.store.Now()), int(sessionLength.Seconds()), encrypted))
	v.redirect(v.next())
	return nil
}

func (h *Handler) signOut(v *visit) error {
	encrypted, _ := v.transport()
	http.SetCookie(v.w, h.sessions.cookie("", -1, encrypted))
	v.redirect("sign-in")
	return nil
}

// transport says how the browser reached the page that holds a form. Its Origin
// header tells, whatever a proxy did to the request on the way.
func (v *visit) transport() (encrypted, local bool) {
	origin, err := url.Parse(v.Header.Get("Origin"))
	if err != nil || origin.Host == "" {
		origin = &url.URL{Scheme: v.Header.Get("X-Forwarded-Proto"), Host: v.Host}
	}
	host := strings.ToLower(origin.Hostname())
	address, _ := netip.ParseAddr(host) // a name gives the zero address, which is not loopback
	return origin.Scheme == "https" || v.TLS != nil, address.IsLoopback() || strings.HasSuffix("."+host, ".localhost")
}
