package cli

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"terraform-provider-payhook/internal/platform"
)

func verifyCommand() *cobra.Command {
	var sign signing
	var bodyFile string
	var headers []string
	cmd := &cobra.Command{
		Use: "verify {REQUEST-FILE | --body FILE --header HEADER...}", Short: "Check a captured request's signature, and find Bitsby's signature block",
		Long: `Check the signature of a captured request, offline and whatever its age. The file holds the headers, an empty line and the body; "-" is standard input.
For Bitsby it prints the signature block that matches, if it is a common one. ` + secretHelp,
		Example: `  payhook verify --secret-file secret request.txt
  payhook verify --body body.json -H "X-Timestamp: 1798761600" -H "X-Signature: 5d41…"`,
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if (len(args) == 0) == (bodyFile == "") {
				return usageError(cmd, errors.New("give either a request's file, or --body with its headers"))
			}
			request, err := loadCapture(cmd, args, bodyFile, headers)
			if err != nil {
				return err
			}
			if sign.platform.rules == nil {
				if sign.platform.rules, err = request.platform(); err != nil {
					return err
				}
			}
			if err := sign.load(cmd); err != nil {
				return err
			}
			v, out := request.verify(&sign), newPrinter(cmd)
			return offUnless(v.Valid, out.show(v, func() { out.verdict(v) }))
		},
	}
	sign.addTo(cmd)
	cmd.Flags().StringVar(&bodyFile, "body", "", "the `file` with the body alone")
	cmd.Flags().StringArrayVarP(&headers, "header", "H", nil, "a `header`, as \"Name: value\" (repeatable)")
	return cmd
}

func (p *printer) verdict(v verdict) {
	if !v.Valid {
		p.linef("Not valid: %s.", v.Detail)
		return
	}
	p.linef("The signature is valid.")
	if v.Detail != "" {
		p.linef("Note: %s.", v.Detail)
	}
	if v.Signature != nil {
		p.linef("%s", v.Signature)
	}
}

// capture is a request as someone saved it.
type capture struct {
	header http.Header
	body   []byte
}

func loadCapture(cmd *cobra.Command, args []string, bodyFile string, headers []string) (c capture, err error) {
	const limit = 2 * platform.MaxBodyBytes
	c.header = http.Header{}
	if bodyFile != "" {
		c.body, err = readInput(cmd, bodyFile, limit)
	} else if text, readErr := readInput(cmd, args[0], limit); readErr != nil {
		err = readErr
	} else {
		err = c.parse(text)
	}
	for _, line := range headers {
		c.addHeader(line)
	}
	return c, err
}

var (
	// headerLine allows for the marks that curl -v and editors put before a name.
	headerLine = regexp.MustCompile(`^[\s\x{FEFF}<>]*([A-Za-z][\w-]*)\s*:\s*(.*?)\s*$`)
	emptyLine  = regexp.MustCompile(`\r?\n[ \t<>]*\r?\n`)
)

// addHeader passes over what is no header, such as the request line.
func (c *capture) addHeader(line string) {
	if m := headerLine.FindStringSubmatch(line); m != nil {
		c.header.Add(m[1], m[2])
	}
}

func (c *capture) parse(text []byte) (err error) {
	for len(c.header) == 0 {
		end := emptyLine.FindIndex(text)
		if end == nil {
			return errors.New(`the file is not a request in UTF-8: it needs headers as "Name: value" lines, an empty line, and then the body, with LF or CRLF line ends`)
		}
		for line := range strings.Lines(string(text[:end[0]])) {
			c.addHeader(line)
		}
		text = text[end[1]:]
	}
	c.body = text
	if strings.EqualFold(c.header.Get("Transfer-Encoding"), "chunked") {
		// Some tools save the chunks, and others what they add up to.
		if joined, err := io.ReadAll(httputil.NewChunkedReader(bufio.NewReader(bytes.NewReader(text)))); err == nil {
			c.body = joined
		}
	}
	return nil
}

// platform tells the platform by the headers that it does not miss.
func (c *capture) platform() (*platform.Platform, error) {
	for _, p := range platform.All() {
		if refusal := p.Verify(c.header, nil, nil, platform.Layout{}, time.Time{}); refusal.Reason != platform.MissingHeaders {
			return p, nil
		}
	}
	return nil, errors.New("the request has neither webhook-id, webhook-timestamp and webhook-signature, nor X-Timestamp and X-Signature: capture it with its headers")
}

// verify ignores the request's age, and undoes what saving a file does to a body.
func (c *capture) verify(sign *signing) verdict {
	trimmed := bytes.TrimSpace(c.body)
	unix := bytes.ReplaceAll(trimmed, []byte("\r\n"), []byte("\n"))
	first := sign.verify(c.header, c.body)
	for i, body := range [][]byte{c.body, trimmed, unix, append(bytes.Clone(unix), '\n')} {
		v := sign.verify(c.header, body)
		if v.Valid || v.Reason == platform.ClockSkew {
			return verdict{Valid: true, Signature: v.Signature, Detail: onlyIf(i > 0, "the body was signed with other line ends or outer white space than this copy has")}
		}
		if v.Signature != nil {
			first = v
		}
	}
	if first.Reason == platform.BadSignature {
		first.Detail += "; the body must be as it was sent, not re-indented"
	}
	return first
}
