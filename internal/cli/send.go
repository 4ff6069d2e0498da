package cli

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/gateway/egress"
	"terraform-provider-payhook/internal/platform"
)

type sendResult struct {
	WebhookID  string `json:"webhook_id,omitempty"`
	Reference  string `json:"reference,omitempty"`
	StatusCode int    `json:"status_code"`
	Result     string `json:"result"`
	// Reply is the start of the reply to a request that was refused.
	Reply string `json:"reply,omitempty"`
}

func sendCommand() *cobra.Command {
	var sign signing
	var eventType, bodyFile, id, caFile string
	cmd := &cobra.Command{
		Use: "send URL", Short: "Sign a sample webhook as a platform would, and send it",
		Long: `Sign a made-up payment, or your own body, as a platform would, and post it to an ingest URL or to your handler.
Nothing marks it as a sample: a live shop would take it for a real payment. ` + secretHelp,
		Example: `  payhook send --secret-file secret http://127.0.0.1:8470/in/bank/shop
  payhook send --platform bitsby --content '{timestamp}.{body}' --encoding hex http://localhost:3000/hook`,
		Args: takes(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			target, err := url.Parse(strings.TrimSpace(args[0]))
			if err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
				return fmt.Errorf("%q is not a URL: start it with http:// or https://", platform.RedactURL(args[0]))
			}
			if _, rest, ok := strings.Cut(target.Path, "/in/"); ok && sign.platform.rules == nil {
				name, _, _ := strings.Cut(rest, "/")
				_ = sign.platform.Set(name) // else load asks for it
			}
			if err := sign.load(cmd); err != nil {
				return err
			}
			p := sign.platform.rules
			if p.NeedsLayout && !sign.hasLayout() {
				return fmt.Errorf("%s's signature formula is not built in: pass --content and --encoding, as in the source's signature block", p.Title)
			}
			sampleID, body := p.Sample(eventType, time.Now())
			if bodyFile != "" {
				if body, err = readInput(cmd, bodyFile, platform.MaxBodyBytes); err != nil {
					return err
				}
			}
			result, err := post(cmd, &sign, target, cmp.Or(id, sampleID), body, cmp.Or(caFile, os.Getenv("PAYHOOK_CA_FILE")))
			if err != nil {
				return err
			}
			out := newPrinter(cmd)
			return offUnless(result.StatusCode/100 == 2, out.show(result, func() {
				out.fields("Result", result.Result, "Reply", result.Reply, "Webhook ID", result.WebhookID, "Reference", result.Reference)
			}))
		},
	}
	sign.addTo(cmd)
	f := cmd.Flags()
	f.StringVar(&eventType, "type", "", "bank: the sample's event `type` (default "+platform.SampleEventType+", which is made up)")
	f.StringVar(&bodyFile, "body", "", "send this `file`, byte for byte, instead of a sample")
	f.StringVar(&id, "id", "", "bank: the webhook `id` (default a new one)")
	f.StringVar(&caFile, "ca-file", "", "also trust the authorities in this PEM `file` (default PAYHOOK_CA_FILE)")
	return cmd
}

func post(cmd *cobra.Command, sign *signing, target *url.URL, id string, body []byte, caFile string) (sendResult, error) {
	p := sign.platform.rules
	httpClient, err := client.NewHTTPClient(caFile)
	if err != nil {
		return sendResult{}, err
	}
	httpClient.Timeout = p.Timeout
	req, err := http.NewRequestWithContext(cmd.Context(), http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return sendResult{}, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "payhook/"+api.Release)
	p.Sign(req.Header, []platform.Key{sign.key}, sign.layout, id, body, time.Now())
	resp, err := httpClient.Do(req)
	if err != nil {
		_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
		return sendResult{}, fmt.Errorf("cannot send to %s: %w%s", platform.RedactURL(target.String()), errors.Unwrap(err), onlyIf(untrusted, ": name its authority with --ca-file"))
	}
	defer resp.Body.Close()
	event := p.Identify(req.Header, body)
	var reply []byte
	if resp.StatusCode/100 != 2 {
		reply, _ = io.ReadAll(io.LimitReader(resp.Body, 400))
	}
	return sendResult{event.WebhookID, event.Reference, resp.StatusCode, egress.StatusWords(resp.StatusCode), strings.Join(strings.Fields(string(reply)), " ")}, nil
}
