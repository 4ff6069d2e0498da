// Package cli is the payhook command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/printable"
)

// The exit codes.
const (
	exitOK          = 0
	exitError       = 1
	exitOff         = 2
	exitQuota       = 3
	exitInterrupted = 130
)

// These end a command that has already printed what it found.
var (
	// errOff means that the command worked, and found something wrong.
	errOff = errors.New("something is off")
	// errQuota means that some of the work waits for an hourly limit.
	errQuota = errors.New("quota spent")
	// errShown means that the command failed, and has said why.
	errShown = errors.New("failed")
)

// Run runs a command line and returns its exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := rootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	out := &checkedWriter{to: stdout}
	root.SetOut(out)
	root.SetErr(stderr)
	addBuiltIns(root)
	err := root.ExecuteContext(ctx)
	if lost := out.failure.Load(); lost != nil {
		err = fmt.Errorf("the output is incomplete: %w", *lost)
	}
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errOff):
		return exitOff
	case errors.Is(err, errQuota):
		return exitQuota
	case errors.Is(err, errShown):
		return exitError
	case ctx.Err() != nil:
		return exitInterrupted
	}
	_, _ = fmt.Fprintln(stderr, "payhook:", printable.Lines(strings.TrimSpace(err.Error())))
	if errors.Is(err, api.ErrQuotaSpent) {
		return exitQuota
	}
	return exitError
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "payhook",
		Short: "Payment webhooks under code",
		Long: `Payhook puts payment webhooks under code. Terraform holds the configuration; this command runs and operates the gateway.

It finds the gateway through PAYHOOK_URL and PAYHOOK_TOKEN. Name an endpoint by id, name or source-name/name.

Exit codes: 0 fine, 1 error, 2 something is off, 3 an hourly limit is spent.`,
		Example: `  payhook status
  payhook messages list --status failed --endpoint shop/orders
  payhook resend shop/orders`,
		Version: api.Release, SilenceErrors: true, SilenceUsage: true,
	}
	add := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	add("Look:", statusCommand(), sourcesCommand(), endpointsCommand(), messagesCommand(), auditCommand())
	add("Recover:", reconcileCommand(), resendCommand(), replayCommand(), retryNowCommand(), dismissCommand())
	add("Access:", secretCommand(), tokensCommand())
	add("Develop:", checkURLCommand(), verifyCommand(), listenCommand(), sendCommand())
	add("Run the gateway:", serveCommand(), backupCommand(), migrateCommand(), rekeyCommand())
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print the release", Args: takes(0, 0),
		Run: func(cmd *cobra.Command, _ []string) { newPrinter(cmd).linef("payhook version %s", api.Release) },
	})
	root.SetFlagErrorFunc(usageError)
	finish(root)
	return root
}
