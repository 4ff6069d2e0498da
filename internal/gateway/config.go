package gateway

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/egress"
	"terraform-provider-payhook/internal/platform"
)

// DefaultListen is where a gateway listens unless told otherwise.
const DefaultListen = "127.0.0.1:8470"

// Config is how a gateway runs. The zero value of each field but DataDir is a usable default.
type Config struct {
	// DataDir holds the SQLite store and the generated credentials. It is unused with DatabaseURL.
	DataDir     string
	DatabaseURL string
	// AdminToken and EncryptionKey are read from DataDir, or generated there, when empty.
	AdminToken, EncryptionKey api.Secret

	Listen string
	// IngestListen is a second address that serves only the platforms' webhooks.
	IngestListen string
	// PublicURL is where the platforms reach the gateway. Empty means the address that takes their webhooks.
	PublicURL       string
	TLSCert, TLSKey string

	Egress egress.Config

	// BitsbyAPIURL is empty for no backfill, so that only a caller who names the real API reaches it.
	BitsbyAPIURL                    string
	BackfillInterval, BackfillGrace time.Duration
	AlertURL                        string

	Logger *slog.Logger

	// Shift is added to the gateway's clock, ResendPace replaces [api.ResendPace], and
	// BackfillPace the second between two requests to Bitsby. Tests set them.
	Shift                    func() time.Duration
	ResendPace, BackfillPace time.Duration
}

// normalize checks the configuration and fills in its defaults.
func (c *Config) normalize() error {
	for _, text := range []*string{&c.DatabaseURL, &c.Listen, &c.IngestListen, &c.PublicURL, &c.BitsbyAPIURL, &c.AlertURL} {
		*text = strings.TrimSpace(*text)
	}
	c.AdminToken = api.Secret(strings.TrimSpace(string(c.AdminToken)))
	c.PublicURL = strings.TrimRight(c.PublicURL, "/")
	if c.Listen == "" {
		c.Listen = DefaultListen
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	if c.ResendPace == 0 {
		c.ResendPace = api.ResendPace
	}
	switch {
	case c.DatabaseURL == "" && c.DataDir == "":
		return errors.New("name a data folder with --data, or a PostgreSQL database with --database-url")
	case c.DatabaseURL != "" && (c.AdminToken == "" || c.EncryptionKey == ""):
		return errors.New("with PostgreSQL, set PAYHOOK_ADMIN_TOKEN and PAYHOOK_ENCRYPTION_KEY, the same on every replica; `openssl rand -base64 32` makes either")
	case c.AdminToken != "" && len(c.AdminToken) < minAdminToken && !isLoopback(c.Listen):
		return fmt.Errorf("PAYHOOK_ADMIN_TOKEN could be guessed, and %s is open to the network: use at least %d characters, as `openssl rand -base64 32` gives", c.Listen, minAdminToken)
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("--tls-cert and --tls-key go together: give both or neither")
	case c.PublicURL != "":
		u, err := url.Parse(c.PublicURL)
		if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil || strings.ContainsAny(c.PublicURL, "?#") {
			return fmt.Errorf("--public-url %q is not a base URL: write it like https://hooks.example.com, with no password, query or fragment", platform.RedactURL(c.PublicURL))
		}
	}
	return nil
}

func isLoopback(address string) bool {
	parsed, err := netip.ParseAddrPort(address)
	return err == nil && parsed.Addr().IsLoopback() || strings.HasPrefix(address, "localhost:")
}
