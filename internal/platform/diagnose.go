package platform

import "net/http"

// The parts of the layouts that Diagnose tries. None is known to be Bitsby's.
var (
	commonContents = []string{
		"{timestamp}.{body}", "{timestamp}{body}", "{body}", "{timestamp}:{body}", "{timestamp}\n{body}", "{timestamp}|{body}",
		"{body}{timestamp}", "{body}.{timestamp}", "{body}:{timestamp}", "{body}|{timestamp}", "v0:{timestamp}:{body}",
	}
	commonPrefixes = []string{"", "sha256=", "SHA256=", "sha256:", "hmac-sha256=", "v0=", "v1=", "v1,"}
)

// Diagnose finds a common layout in which one of the keys signed the request.
// It ignores the request's age, and costs about ten times what Verify does.
func (p *Platform) Diagnose(h http.Header, body []byte, keys []Key) (Layout, bool) {
	if !p.NeedsLayout {
		return Layout{}, false
	}
	timestamp, signature := h.Get(HeaderTimestamp), h.Get(HeaderSignature)
	layout, ok := Layout{}.withFormatOf(timestamp)
	if !ok {
		return Layout{}, false
	}
	for _, layout.Prefix = range commonPrefixes {
		for _, layout.Encoding = range Encodings {
			mac, ok := layout.decode(signature)
			if !ok {
				continue
			}
			for _, layout.Content = range commonContents {
				if layout.signedBy(keys, mac, timestamp, body) {
					return layout, true
				}
			}
		}
	}
	return Layout{}, false
}

// LayoutRefusal is the refusal of a request that would match another layout.
func LayoutRefusal(match Layout) *Refusal {
	return &Refusal{WrongLayout, "the secret is right but the source's signature block is not: the request would match " + match.String()}
}
