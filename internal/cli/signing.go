package cli

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
)

// signing is the flags of the commands that sign or verify without a gateway.
type signing struct {
	platform   platformFlag
	secretFile string
	layout     platform.Layout
	// key is set by load.
	key platform.Key
}

const secretHelp = "The secret comes from PAYHOOK_SECRET or --secret-file."

func (s *signing) addTo(cmd *cobra.Command) {
	f := cmd.Flags()
	f.SortFlags = false
	s.platform.addTo(cmd, "whose format to use")
	f.StringVar(&s.secretFile, "secret-file", "", "read the webhook secret from this `file` instead of PAYHOOK_SECRET")
	f.StringVar(&s.layout.Content, "content", "", `bitsby: the `+"`pattern`"+` of what is signed, such as "{timestamp}.{body}"`)
	f.StringVar(&s.layout.Encoding, "encoding", "", "bitsby: the signature's `encoding`: "+strings.Join(platform.Encodings, " or "))
	f.StringVar(&s.layout.Prefix, "prefix", "", "bitsby: the `text` before the signature in its header")
	f.StringVar(&s.layout.TimestampFormat, "timestamp-format", "", "bitsby: the timestamp's `format`: "+api.Joined(platform.TimestampFormats))
	completeFrom(cmd, "encoding", platform.Encodings)
	completeFrom(cmd, "timestamp-format", platform.TimestampFormats)
	jsonFlag(cmd)
}

func (s *signing) hasLayout() bool { return s.layout != platform.Layout{} }

// load checks the flags, once the platform is known, and reads the secret.
func (s *signing) load(cmd *cobra.Command) error {
	p := s.platform.rules
	switch {
	case p == nil:
		return usageError(cmd, fmt.Errorf("name the platform with --platform: %s", strings.Join(platform.Names(), " or ")))
	case s.hasLayout() && !p.NeedsLayout:
		return fmt.Errorf("%s's signature is built in: leave out --content, --encoding, --prefix and --timestamp-format", p.Title)
	case s.hasLayout():
		if err := s.layout.Check(); err != nil {
			return err
		}
	}
	secret, err := secretFrom(cmd, s.secretFile, "PAYHOOK_SECRET")
	if err != nil {
		return err
	}
	if secret == "" {
		return errors.New("there is no secret: set PAYHOOK_SECRET or pass --secret-file")
	}
	s.key, err = p.ParseKey(string(secret))
	return err
}

// verdict is what a request's signature is worth.
type verdict struct {
	Valid  bool   `json:"valid"`
	Reason string `json:"reason,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Signature is the block that matches, on a platform that needs one.
	Signature *platform.Layout `json:"signature,omitempty"`
}

// verify checks a request as the gateway would. With no layout given, any common one will do.
func (s *signing) verify(header http.Header, body []byte) verdict {
	p, keys, layout := s.platform.rules, []platform.Key{s.key}, s.layout
	match, matched := p.Diagnose(header, body, keys)
	if matched && !s.hasLayout() {
		layout = match
	}
	var v verdict
	refusal := p.Verify(header, body, keys, layout, time.Now())
	switch {
	case refusal == nil || refusal.Reason == platform.ClockSkew:
		if p.NeedsLayout {
			v.Signature = &layout
		}
	case matched:
		refusal, v.Signature = platform.LayoutRefusal(match), &match
	}
	if v.Valid = refusal == nil; !v.Valid {
		v.Reason, v.Detail = refusal.Reason, refusal.Detail
	}
	return v
}
