package cli_test

import (
	"bytes"
	"context"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/cli"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
)

func TestCheckURLNamesEachPlatformsRule(t *testing.T) {
	t.Parallel()
	const url = "https://pay.example.com:8080/x"
	run(t, "check-url", url).want(2, "bank: the port 8080", "bitsby: ok")
	run(t, "check-url", "--platform", "Bitsby", "--json", url).want(0, `"problems": []`)
}

// captured is a request that was signed a month ago, as a file would hold it.
func captured(t *testing.T, p *platform.Platform, key platform.Key, layout platform.Layout, body string) string {
	t.Helper()
	header := http.Header{}
	p.Sign(header, []platform.Key{key}, layout, "9999999999999999999", []byte(body), time.Now().AddDate(0, -1, 0))
	var text bytes.Buffer
	if err := header.Write(&text); err != nil {
		t.Fatal(err)
	}
	return "POST /hook HTTP/1.1\r\n" + text.String() + "\r\n" + body
}

func TestVerifyFindsTheSignatureBlockHoweverTheRequestWasSaved(t *testing.T) {
	t.Parallel()
	key, layout := platform.Bitsby.NewKey(), platform.Layout{Content: "{timestamp}{body}", Encoding: "base64", Prefix: "sha256="}
	secret, request := file(t, key.Text()+"\n"), captured(t, platform.Bitsby, key, layout, "{\n\n \"amount\": 5\n}")
	unix := strings.ReplaceAll(request, "\r\n", "\n")
	for _, text := range []string{
		request, unix + "\n", "\ufeff\n\n" + unix, strings.ReplaceAll(unix, "\n", "\r\n") + "\r\n", strings.ReplaceAll(request, "X-", "> x-"),
	} {
		run(t, "verify", "--secret-file", secret, file(t, text)).want(0, "is valid", layout.String())
	}
	run(t, "verify", "--secret-file", secret, "--content", "{body}", "--encoding", "hex", file(t, request)).want(2, "would match "+layout.String())
	run(t, "verify", "--secret-file", secret, file(t, strings.Replace(request, `": 5`, `": 6`, 1))).want(2, "does not match")
	run(t, "verify", "--secret-file", file(t, "another"), file(t, request)).want(2, "does not match")
	run(t, "verify", "--secret-file", secret, file(t, "{}")).want(1, "not a request")
}

func TestVerifyTakesABankRequestInParts(t *testing.T) {
	t.Parallel()
	key := platform.Bank.NewKey()
	args := []string{"verify", "--secret-file", file(t, key.Text())}
	for _, line := range strings.Split(captured(t, platform.Bank, key, platform.Layout{}, "{}"), "\r\n")[1:4] {
		args = append(args, "-H", line)
	}
	run(t, append(args, "--body", file(t, "{}"))...).want(0, "is valid")
	run(t, append(args, "--body", file(t, "{ }"))...).want(2, "no signature matches")
}

func TestSendReachesListenThroughAGateway(t *testing.T) {
	t.Parallel()
	layout := []string{"--content", gatewaytest.Layout.Content, "--encoding", gatewaytest.Layout.Encoding}
	for p, flags := range map[*platform.Platform][]string{platform.Bank: nil, platform.Bitsby: layout} {
		t.Run(p.Name, func(t *testing.T) {
			t.Parallel()
			secret, ended := p.NewKey().Text(), make(chan int)
			args := []string{"listen", "--platform", p.Name, "--secret-file", file(t, secret), "--listen", "127.0.0.1:0", "--cert-dir", t.TempDir()}
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			var out, notes output
			go func() { ended <- cli.Run(ctx, args, nil, &out, &notes) }()
			var advice []string
			gatewaytest.Eventually(t, "listen to start", func() bool {
				advice = regexp.MustCompile(`--connect-to (\S+) --ca-file (.+)\n`).FindStringSubmatch(notes.String())
				return advice != nil
			})

			g := gatewaytest.New(t, func(c *gateway.Config) { c.Egress.ConnectTo, c.Egress.CAFile = advice[1:2], advice[2] })
			source := g.Source(p, "shop")
			e := source.Endpoint("local", "https://receiver.payhook.test/", gatewaytest.OneAttempt)
			send := func(secret string) result {
				defer g.Settle()
				return run(t, append([]string{"send", source.IngestURL, "--secret-file", file(t, secret)}, flags...)...)
			}
			send(p.NewKey().Text()).want(2, "401 Unauthorized")
			send(source.Key.Text()).want(0, "200 OK")
			if _, err := g.Client.RotateSecret(t.Context(), e.ID, api.Rotation{Secret: api.Secret(secret)}); err != nil {
				t.Fatal(err)
			}
			send(source.Key.Text()).want(0, "200 OK")
			interrupt()
			result{t, args, <-ended, out.String(), notes.String()}.want(0, "401 refused", "200 verified", `"amount"`)
		})
	}
}
