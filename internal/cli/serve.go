package cli

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/backfill"
)

const defaultDataDir = "payhook-data"

func serveCommand() *cobra.Command {
	config := gateway.Config{BackfillInterval: backfill.DefaultInterval, BackfillGrace: backfill.DefaultGrace}
	var level logLevel
	var profile string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the gateway",
		Long: `Run the gateway: take the platforms' webhooks, deliver them, and serve /v1 and the delivery log.

Each flag has a variable: --public-url is PAYHOOK_PUBLIC_URL, and so on. Separate a list's values with commas.
PAYHOOK_ADMIN_TOKEN and PAYHOOK_ENCRYPTION_KEY (base64 of 32 bytes) are generated into the data folder when unset.`,
		Example: `  payhook serve --data /var/lib/payhook --public-url https://hooks.example.com
  payhook serve --database-url postgres://payhook@db.example.com/payhook --allow-net 10.0.0.0/8`,
		Args:    takes(0, 0),
		PreRunE: flagsFromEnvironment,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config.AdminToken, config.EncryptionKey = api.Secret(os.Getenv("PAYHOOK_ADMIN_TOKEN")), encryptionKey()
			config.Logger = newLogger(cmd.ErrOrStderr(), level.Level)
			defer runtime.KeepAlive(tuneRuntime())
			return profiled(profile, func() error { return serve(cmd.Context(), config) })
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	dataFlag(f, &config.DataDir)
	f.StringVar(&config.DatabaseURL, "database-url", "", "use PostgreSQL at this `URL` instead of the data folder, for several replicas")
	f.StringVar(&config.Listen, "listen", gateway.DefaultListen, "the `address` to serve on")
	f.StringVar(&config.IngestListen, "ingest-listen", "", "a second `address` that serves only the platforms' webhooks")
	f.StringVar(&config.PublicURL, "public-url", "", "the `URL` at which the platforms reach the gateway; ingest URLs start with it")
	f.StringVar(&config.TLSCert, "tls-cert", "", "serve HTTPS with the certificate chain in this `file`, reloaded on renewal")
	f.StringVar(&config.TLSKey, "tls-key", "", "the `file` with that certificate's key")
	f.StringVar(&config.Egress.CAFile, "ca-file", "", "also trust the authorities in this PEM `file` when delivering")
	f.StringSliceVar(&config.Egress.AllowNets, "allow-net", nil, "allow deliveries into this internal network, as a `CIDR` (repeatable)")
	f.StringSliceVar(&config.Egress.ConnectTo, "connect-to", nil, "dial ADDR:PORT for HOST, and verify the certificate for HOST; each is `HOST=ADDR:PORT` (repeatable)")
	f.StringVar(&config.BitsbyAPIURL, "bitsby-api-url", backfill.DefaultAPIURL, "the `URL` of Bitsby's API, for sources with an API key")
	f.Var((*durationFlag)(&config.BackfillInterval), "backfill-interval", "how often to look for paid invoices whose webhook never came")
	f.Var((*durationFlag)(&config.BackfillGrace), "backfill-grace", "how long to wait for the real webhook of such an invoice")
	f.StringVar(&config.AlertURL, "alert-url", "", "post Slack-compatible notices to this `URL`")
	f.Var(&level, "log-level", "debug, info, warn or error")
	f.StringVar(&profile, "cpu-profile", "", "write a Go CPU profile to this `file`")
	return cmd
}

func dataFlag(f *pflag.FlagSet, dir *string) {
	f.StringVar(dir, "data", defaultDataDir, "the `folder` of the SQLite store and the generated credentials")
}

func encryptionKey() api.Secret { return api.Secret(os.Getenv("PAYHOOK_ENCRYPTION_KEY")) }

func serve(ctx context.Context, config gateway.Config) error {
	g, err := gateway.Start(ctx, config)
	if err != nil {
		return err
	}
	log := config.Logger
	log.Info("listening", "url", g.URL(), "ingest_url", g.IngestURL(), "release", api.Release)
	if config.AdminToken == "" {
		log.Info("the admin token is in the data folder", "file", filepath.Join(config.DataDir, gateway.AdminTokenFile))
	}
	select {
	case <-ctx.Done():
	case err = <-g.Failed():
	}
	log.Info("stopping: finishing the requests and attempts in progress")
	return errors.Join(err, g.Close())
}

// tuneRuntime suits the Go runtime to a gateway, unless the user has set it. Keep the result alive.
func tuneRuntime() (ballast []byte) {
	if os.Getenv("GOMAXPROCS") == "" {
		// The store's writer and checkpointer keep their processors while they wait for
		// the disk. On a single one, no request would get in to share the next commit.
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 2)
	}
	if os.Getenv("GOGC") != "" {
		return nil
	}
	// The live heap is so small that a burst would be collected dozens of times a
	// second. Unlike a higher GOGC, this adds a fixed amount, whatever the heap.
	return make([]byte, 24<<20)
}

// newLogger writes text for a terminal, and JSON lines for anything else.
func newLogger(w io.Writer, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if isTerminal(w) {
		return slog.New(slog.NewTextHandler(w, options))
	}
	return slog.New(slog.NewJSONHandler(w, options))
}

func profiled(path string, run func() error) error {
	if path == "" {
		return run()
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(f); err == nil {
		err = run()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, f.Close())
}

type logLevel struct{ slog.Level }

func (l *logLevel) Set(text string) error { return l.UnmarshalText([]byte(text)) }
func (*logLevel) Type() string            { return "level" }
