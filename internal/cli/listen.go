package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"terraform-provider-payhook/internal/localca"
	"terraform-provider-payhook/internal/platform"
)

func listenCommand() *cobra.Command {
	var sign signing
	var address, host, dir string
	var status int
	cmd := &cobra.Command{
		Use: "listen --platform NAME", Short: "Run a local receiver that verifies and prints webhooks",
		Long: `Run a receiver that verifies each request, prints it, and answers 401 to a bad signature. ` + secretHelp + `
It serves HTTPS for one made-up name, with a certificate that it keeps for the next run, and prints the flags that let a gateway reach it.`,
		Example: `  payhook secret show shop/orders | payhook listen --platform bank --secret-file -
  payhook listen --platform bank --status 500`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if status < 200 || status > 599 {
				return fmt.Errorf("--status %d is not an answer: choose from 200 to 599", status)
			}
			if err := sign.load(cmd); err != nil {
				return err
			}
			cert, caFile, err := keptCertificate(dir, host)
			if err != nil {
				return err
			}
			socket, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", address)
			if err != nil {
				return fmt.Errorf("%w: choose another --listen", err)
			}
			out := newPrinter(cmd)
			out.notef("Listening on https://%s. For a gateway to deliver here, give its endpoint the URL https://%s/ and start it with:", socket.Addr(), host)
			out.notef("  --connect-to %s=%s --ca-file %s", host, socket.Addr(), caFile)
			return serveUntilDone(cmd.Context(), tls.NewListener(socket, &tls.Config{Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS12}),
				&localReceiver{sign: &sign, out: out, status: status})
		},
	}
	sign.addTo(cmd)
	f := cmd.Flags()
	f.StringVar(&address, "listen", "127.0.0.1:8443", "the `address` to serve on")
	f.StringVar(&host, "host", "receiver.payhook.test", "the domain `name` in the certificate")
	f.StringVar(&dir, "cert-dir", "", "keep the certificate in this `folder` (default payhook in your cache folder)")
	f.IntVar(&status, "status", http.StatusOK, "answer a good request with this `code`")
	return cmd
}

// keptCertificate loads the certificate for host, or makes it if there is no valid
// one. Its authority's key is never saved, so trusting caFile trusts nothing else.
func keptCertificate(dir, host string) (cert tls.Certificate, caFile string, err error) {
	name, err := platform.ASCIIHost(host)
	if err != nil {
		return cert, "", fmt.Errorf("--host %q is %w", host, err)
	}
	if dir == "" {
		if dir, err = os.UserCacheDir(); err != nil {
			return cert, "", fmt.Errorf("%w: pass --cert-dir", err)
		}
		dir = filepath.Join(dir, "payhook")
	}
	base := filepath.Join(dir, name)
	certFile, keyFile, caFile := base+".pem", base+".key", base+".ca.pem"
	if cert, err = tls.LoadX509KeyPair(certFile, keyFile); err == nil && time.Until(cert.Leaf.NotAfter) > 24*time.Hour {
		return cert, caFile, nil
	}
	ca, err := localca.New()
	if err == nil {
		cert, err = ca.Issue(name, "localhost", "127.0.0.1", "::1")
	}
	if err != nil {
		return cert, "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return cert, "", err
	}
	return cert, caFile, errors.Join(ca.WriteFile(caFile), localca.WritePair(cert, certFile, keyFile))
}

func serveUntilDone(ctx context.Context, socket net.Listener, receiver *localReceiver) error {
	server := &http.Server{
		Handler: receiver, ReadTimeout: 10 * time.Second,
		ErrorLog: log.New(receiver.out.errOut, "", 0),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

type localReceiver struct {
	sign   *signing
	status int

	mu  sync.Mutex
	out *printer
}

// heard is one request. Body is left out of one that is not valid.
type heard struct {
	At time.Time `json:"at"`
	verdict
	Answer    int    `json:"answer"`
	WebhookID string `json:"webhook_id,omitempty"`
	EventType string `json:"event_type,omitempty"`
	Reference string `json:"reference,omitempty"`
	Body      string `json:"body,omitempty"`
}

func (l *localReceiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.WriteHeader(http.StatusMethodNotAllowed) // a probe, most likely
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, platform.MaxBodyBytes))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	h := heard{At: time.Now().UTC(), verdict: l.sign.verify(r.Header, body), Answer: http.StatusUnauthorized}
	if h.Valid {
		event := l.sign.platform.rules.Identify(r.Header, body)
		h.Answer, h.WebhookID, h.EventType, h.Reference, h.Body = l.status, event.WebhookID, event.Type, event.Reference, string(body)
	}
	if h.Reason == platform.BadSignature {
		h.Detail = "the signature does not match the secret; a gateway signs with the endpoint's own, which `payhook secret show` prints"
	}
	l.print(h)
	w.WriteHeader(h.Answer)
}

func (l *localReceiver) print(h heard) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.out.json:
		_ = l.out.encode(h, "")
	case h.Valid:
		l.out.linef("%s  %d  verified  %s %s", moment(h.At), h.Answer, cmp.Or(h.WebhookID, h.Reference), h.EventType)
		l.out.body([]byte(h.Body))
	default:
		l.out.linef("%s  %d  refused: %s", moment(h.At), h.Answer, h.Detail)
	}
}
