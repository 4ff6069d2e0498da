// Package cli is the payhook command.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/printable"
)

// Run runs a command line and returns its exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use: "payhook", Short: "Payment webhooks under code", Version: api.Release,
		SilenceErrors: true, SilenceUsage: true,
	}
	root.AddCommand(serveCommand(), backupCommand(), migrateCommand(), rekeyCommand())
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if err := root.ExecuteContext(ctx); err != nil {
		_, _ = fmt.Fprintln(stderr, "payhook:", printable.Lines(err.Error()))
		return 1
	}
	return 0
}

// flagsFromEnvironment gives each flag that was not typed the value of its PAYHOOK_* variable.
func flagsFromEnvironment(cmd *cobra.Command, _ []string) (err error) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		name := "PAYHOOK_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		if value := strings.TrimSpace(os.Getenv(name)); value != "" && !f.Changed && err == nil {
			if err = f.Value.Set(value); err != nil {
				err = fmt.Errorf("%s: %w", name, err)
			}
		}
	})
	return err
}
