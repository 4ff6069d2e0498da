package platform

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// MaxURLBytes is the length of the longest URL that is taken.
const MaxURLBytes = 2048

const exampleURL = "https://pay.example.com/hooks"

var (
	// hostProfile maps names as browsers do. Hyphens and underscores are left
	// to domainName, because real hosts have them where IDNA forbids them.
	hostProfile = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))
	domainName  = regexp.MustCompile(`^(?:[a-z0-9_](?:[a-z0-9_-]{0,61}[a-z0-9_])?(?:\.|$))+$`)
	// A host whose last label is a number is an IPv4 address to URL parsers
	// and resolvers: 2130706433, 0x7f.1 and 0177.0.0.1 are all 127.0.0.1.
	endsInNumber = regexp.MustCompile(`(?:^|\.)(?:[0-9]+|0x[0-9a-f]*)$`)
	urlScheme    = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)
)

// ASCIIHost is a host name as DNS and certificates have it: in lower case,
// with international labels in Punycode, and without a closing dot.
func ASCIIHost(host string) (string, error) {
	ascii, err := hostProfile.ToASCII(host)
	ascii = strings.TrimSuffix(ascii, ".")
	if err != nil || len(ascii) > 253 || strings.HasSuffix(ascii, ".") || !domainName.MatchString(ascii) {
		return "", errors.New("not a valid domain name")
	}
	return ascii, nil
}

// URLProblems lists the platform's rules that a webhook URL breaks, each with
// its remedy. It looks nothing up, and never quotes user info or a query.
func (p *Platform) URLProblems(raw string) []string {
	text := strings.TrimSpace(raw)
	switch {
	case text == "":
		return []string{"the URL is empty: write one such as " + exampleURL}
	case len(raw) > MaxURLBytes:
		return []string{fmt.Sprintf("the URL has %d bytes: shorten it to %d", len(raw), MaxURLBytes)}
	case !utf8.ValidString(text) || strings.ContainsFunc(text, invisible):
		return []string{"the URL holds white space or an invisible character: remove it, or write a space as %20"}
	}

	var problems []string
	if text != raw {
		problems = append(problems, "the URL starts or ends with white space (a space or a line break): remove it, for example with trimspace()")
	}
	switch scheme := urlScheme.FindString(text); {
	case scheme == "":
		problems = append(problems, "the URL has no scheme: start it with https://")
		if before, after, _ := strings.Cut(text, ":"); strings.EqualFold(before, "https") || strings.EqualFold(before, "http") {
			text = after
		}
		text = "https://" + strings.TrimLeft(text, "/")
	case !strings.EqualFold(scheme, "https://"):
		problems = append(problems, fmt.Sprintf("the URL starts with %s, but %s sends only over https: start it with https://", scheme, p.Title))
	}
	text, _, hasFragment := strings.Cut(text, "#")
	problems = append(problems, p.authorityProblems(text, !strings.Contains(raw, "@"))...)
	if hasFragment {
		problems = append(problems, `the URL has a fragment, which is never sent: remove "#" and what follows it`)
	}
	return problems
}

func invisible(r rune) bool {
	return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Cf, r)
}

// authorityProblems checks user info, host and port. It quotes them only if
// told to, since a password with "/" or "?" in it parses as host and port.
func (p *Platform) authorityProblems(text string, quote bool) []string {
	u, err := url.Parse(text)
	if err != nil {
		return []string{unreadable(text, err)}
	}
	named := func(part, value string) string {
		if !quote {
			return "the " + part
		}
		return "the " + part + " " + value
	}

	var problems []string
	if u.User != nil {
		problems = append(problems, `the URL holds user info (a name or password before "@"): remove it, and let the receiver check the signature instead`)
	}
	if u.Hostname() == "" {
		problems = append(problems, "the URL has no host: write a domain name, as in "+exampleURL)
	} else if fault := hostFault(u); fault != "" {
		problems = append(problems, named("host", strconv.Quote(u.Hostname()))+" "+fault)
	}
	if u.Port() == "" {
		return problems
	}
	switch port, err := strconv.Atoi(u.Port()); {
	case p.Ports != nil && !slices.Contains(p.Ports, port):
		problems = append(problems, fmt.Sprintf("%s is not one that %s sends to: use port %s", named("port", u.Port()), p.Title, either(p.Ports)))
	case err != nil || port < 1 || port > 65535:
		problems = append(problems, named("port", u.Port())+" is out of range: use a port from 1 to 65535")
	}
	return problems
}

const isAddress = "is an IP address: use a domain name, such as pay.example.com"

// hostFault ends a sentence about the URL's host, or is empty.
func hostFault(u *url.URL) string {
	if strings.HasPrefix(u.Host, "[") {
		return isAddress
	}
	switch host, err := ASCIIHost(u.Hostname()); {
	case err != nil:
		return "is not a valid domain name: use labels of 1 to 63 letters, digits and inner hyphens, joined by single dots"
	case endsInNumber.MatchString(host):
		return isAddress
	case host == "localhost" || host == "localhost.localdomain" || strings.HasSuffix(host, ".localhost"):
		return "is localhost, which no platform can reach: use a public domain name, such as pay.example.com"
	case !strings.Contains(host, "."):
		return "has only one label: use a full domain name, such as pay.example.com"
	}
	return ""
}

// unreadable words a parse error afresh, because the original quotes the URL.
func unreadable(text string, err error) string {
	if _, ok := errors.AsType[url.EscapeError](err); ok {
		return `the URL has a "%" that starts no valid escape: write a percent sign as %25`
	}
	if strings.Contains(text, `\`) {
		return `the URL holds a backslash: write "/" instead`
	}
	return "the URL's host or port cannot be read: write a domain name and, if needed, a port in digits, as in https://pay.example.com:8443/hooks"
}

// RedactURL is a URL without its user info, query and fragment, any of which
// may hold a credential. It takes any text, and returns printable text.
func RedactURL(raw string) string {
	raw = strings.TrimSpace(raw)
	scheme := urlScheme.FindString(raw)
	rest, tail := raw[len(scheme):], ""
	if i := strings.IndexAny(rest, "?#"); i >= 0 {
		rest, tail = rest[:i], rest[i:]
	}
	userInfo := rest
	if u, err := url.Parse(raw); err == nil && u.Host != "" {
		userInfo, _, _ = strings.Cut(rest, "/")
	} else if strings.Contains(tail, "@") {
		return scheme + redacted // the cut may have fallen inside a password
	}
	return scheme + strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return utf8.RuneError
		}
		return r
	}, rest[strings.LastIndex(userInfo, "@")+1:])
}
