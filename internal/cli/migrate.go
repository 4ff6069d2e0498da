package cli

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/store"
)

func migrateCommand() *cobra.Command {
	var dir, databaseURL string
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Move a SQLite store to PostgreSQL",
		Long: `Copy a stopped gateway's SQLite store, whole, into an empty PostgreSQL database.

It is one transaction: either everything is copied or nothing is. The data folder is kept.`,
		Example: `  payhook migrate --data /var/lib/payhook --database-url postgres://payhook@db.example.com/payhook`,
		Args:    takes(0, 0),
		PreRunE: flagsFromEnvironment,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if databaseURL == "" {
				return errors.New("name the PostgreSQL database with --database-url or PAYHOOK_DATABASE_URL")
			}
			copied, err := store.CopyToPostgres(cmd.Context(), dir, databaseURL)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), `Copied everything: %d events and %d messages, with their attempts.
Start the gateway with --database-url, and with PAYHOOK_ENCRYPTION_KEY and PAYHOOK_ADMIN_TOKEN set as before.
If they were generated, they are in %s and %s.
`, copied["events"], copied["messages"], filepath.Join(dir, gateway.EncryptionKeyFile), filepath.Join(dir, gateway.AdminTokenFile))
			return err
		},
	}
	dataFlag(cmd.Flags(), &dir)
	cmd.Flags().StringVar(&databaseURL, "database-url", "", "the `URL` of an empty PostgreSQL database")
	return cmd
}
