package reconcile

import "regexp"

var redactions = []struct {
	pattern *regexp.Regexp
	with    string
}{
	// A quoted URL is often an invalid one, whose query may hold spaces.
	{regexp.MustCompile(`("\s*[^"\s?]+)\?(?:\\.|[^"\\\n])+"`), `$1?…"`},
	{regexp.MustCompile(`([^\s?])\?[^\s"]+`), `$1?…`},
	{regexp.MustCompile(`(://)[^\s/"]+@`), `$1…@`},
	{regexp.MustCompile(`(whsec_)[\w+/=-]+`), `$1…`},
}

// redact takes URL queries, user info and signing secrets out of text that
// the reconciler did not write, such as another provider's error.
func redact(text string) string {
	for _, r := range redactions {
		text = r.pattern.ReplaceAllString(text, r.with)
	}
	return text
}
