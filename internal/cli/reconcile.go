package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/printable"
	"terraform-provider-payhook/internal/reconcile"
)

func reconcileCommand() *cobra.Command {
	var config reconcile.Config
	format := reportFormat("text")
	cmd := &cobra.Command{
		Use:   "reconcile",
		Short: "Find drift and undelivered webhooks, and repair what is safe",
		Long: `Plan with your own Terraform or OpenTofu, ask the gateway for what no plan can see,
and report what is off: drift and who made it, endpoints that no configuration
manages, failing endpoints, failed messages, unrouted events, refused signatures,
silent sources and backfill errors.

Without --apply and --resend it changes nothing, and a read token is enough.
It exits 0 when all is well, 2 when something is still off, and 1 on an error.`,
		Example: `  payhook reconcile --dir infra
  payhook reconcile --dir infra --format markdown >> "$GITHUB_STEP_SUMMARY"
  payhook reconcile --dir infra --apply --resend --watch 5m`,
		PreRunE: shareConnection,
	}
	f := cmd.Flags()
	f.StringArrayVar(&config.Dirs, "dir", []string{"."}, "an initialised Terraform `folder`; repeat it for each one that manages the gateway")
	f.BoolVar(&config.Apply, "apply", false, "update endpoints in place to match the configuration, and nothing else")
	f.BoolVar(&config.Resend, "resend", false, "try one message for each endpoint that is owed any; if it arrives, send the rest within quota")
	f.Var((*durationFlag)(&config.Interval), "watch", "run until stopped, wait this long between passes, and print what changes")
	f.Var(&format, "format", strings.Join(reportFormats, ", "))
	f.StringVar(&config.Terraform, "terraform", "", "the `program` to run (default PAYHOOK_TERRAFORM, else terraform or tofu, whichever initialised the folder)")
	f.StringArrayVar(&config.VarFiles, "var-file", nil, "a `file` of variables for Terraform; repeatable")
	f.Var((*durationFlag)(&config.LockTimeout), "lock-timeout", "wait this long for a locked state")
	f.StringArrayVar(&config.ManagedElsewhere, "managed-elsewhere", nil, "an `endpoint`, as source/name or id, not to report as unmanaged; repeatable")
	f.Lookup("watch").DefValue = "" // Not a default of "0s".
	cobra.CheckErr(cmd.MarkFlagDirname("dir"))
	completeFrom(cmd, "format", reportFormats)

	return remote(cmd, func(ctx context.Context, s session, _ []string) error {
		if f.Changed("watch") && config.Interval < time.Second {
			return fmt.Errorf("--watch %s would hardly ever leave the state unlocked: give 1s or more, such as 5m", config.Interval)
		}
		if s.json {
			format = "json"
		}
		config.Client = s.client
		config.Terraform = cmp.Or(config.Terraform, strings.TrimSpace(os.Getenv("PAYHOOK_TERRAFORM")))
		return s.reconcile(ctx, config, format)
	})
}

// shareConnection moves the connection flags into the environment, where both
// this command and the provider under Terraform find them.
func shareConnection(cmd *cobra.Command, _ []string) error {
	flag := func(name string) string { return cmd.Flag(name).Value.String() }
	token, err := secretFrom(cmd, flag("token-file"), "PAYHOOK_TOKEN")
	if err != nil {
		return err
	}
	// Terraform runs in another folder.
	caFile := cmp.Or(flag("ca-file"), os.Getenv("PAYHOOK_CA_FILE"))
	if caFile != "" {
		if caFile, err = filepath.Abs(caFile); err != nil {
			return err
		}
	}
	for name, value := range map[string]string{
		"PAYHOOK_URL":     cmp.Or(flag("url"), os.Getenv("PAYHOOK_URL"), "http://"+gateway.DefaultListen),
		"PAYHOOK_TOKEN":   string(token),
		"PAYHOOK_CA_FILE": caFile,
	} {
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return cmd.Flags().Set("token-file", "") // It may have been standard input, which is now spent.
}

func (s session) reconcile(ctx context.Context, config reconcile.Config, format reportFormat) error {
	reconciler, err := reconcile.New(config)
	if err != nil {
		return err
	}
	if config.Interval > 0 {
		return reconciler.Watch(ctx, func(report *reconcile.Report) error {
			if format == "text" {
				s.linef("--- %s", moment(report.At))
			}
			return s.report(report, format)
		})
	}
	report := reconciler.Pass(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := s.report(report, format); err != nil {
		return err
	}
	return map[reconcile.Status]error{reconcile.Off: errOff, reconcile.Failed: errShown}[report.Status]
}

// report prints a report and, whatever the format, its errors to standard error.
func (s session) report(report *reconcile.Report, format reportFormat) (err error) {
	for _, problem := range report.Errors {
		_, _ = fmt.Fprintln(s.errOut, "payhook:", printable.Lines(problem))
	}
	switch format {
	case "json":
		err = s.encode(report, "")
	case "markdown":
		_, err = io.WriteString(s.out, report.Markdown())
	default:
		_, err = io.WriteString(s.out, report.Text())
	}
	return err
}

// reportFormat is the --format flag.
type reportFormat string

var reportFormats = []string{"text", "json", "markdown"}

func (f *reportFormat) Set(text string) error {
	name := strings.ToLower(strings.TrimSpace(text))
	if name == "md" {
		name = "markdown"
	}
	if !slices.Contains(reportFormats, name) {
		return fmt.Errorf("choose from %s", strings.Join(reportFormats, ", "))
	}
	*f = reportFormat(name)
	return nil
}

func (f *reportFormat) String() string { return string(*f) }
func (*reportFormat) Type() string     { return "format" }
