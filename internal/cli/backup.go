package cli

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/store"
)

func backupCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy a live SQLite store into a file",
		Long: `Copy the SQLite store, as of one moment, into a new file. The gateway may be running.

Secrets stay encrypted in the copy, so keep the encryption key too, apart from it.
To restore, put the file in an empty data folder as ` + store.FileName + `, and start the gateway with that key.
For PostgreSQL, use pg_dump.`,
		Example: `  payhook backup --data /var/lib/payhook /backups/payhook-$(date +%F).db`,
		Args:    takes(1, 1),
		PreRunE: flagsFromEnvironment,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := store.Backup(cmd.Context(), dir, args[0]); err != nil {
				return err
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s.\nIt cannot be restored without the encryption key: keep PAYHOOK_ENCRYPTION_KEY, or %s, too.\n",
				args[0], filepath.Join(dir, gateway.EncryptionKeyFile))
			return err
		},
	}
	dataFlag(cmd.Flags(), &dir)
	return cmd
}
