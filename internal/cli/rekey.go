package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway"
)

func rekeyCommand() *cobra.Command {
	var config gateway.Config
	cmd := &cobra.Command{
		Use:   "rekey",
		Short: "Encrypt the stored secrets under a new key",
		Long: `Encrypt every stored secret under the key in PAYHOOK_NEW_ENCRYPTION_KEY, in one transaction. Stop the gateways first.

The current key comes from PAYHOOK_ENCRYPTION_KEY. If that is unset, it is the one in the data folder,
which is then replaced: by PAYHOOK_NEW_ENCRYPTION_KEY or, without it, by a generated key.
Webhook secrets and tokens stay as they are. Earlier backups still need the old key.`,
		Example: `  payhook rekey --data /var/lib/payhook
  PAYHOOK_ENCRYPTION_KEY=$old PAYHOOK_NEW_ENCRYPTION_KEY=$new payhook rekey --database-url postgres://payhook@db.example.com/payhook`,
		Args:    takes(0, 0),
		PreRunE: flagsFromEnvironment,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config.EncryptionKey = encryptionKey()
			keyFile, err := gateway.Rekey(cmd.Context(), config, api.Secret(os.Getenv("PAYHOOK_NEW_ENCRYPTION_KEY")))
			if err != nil {
				return err
			}
			next := "Set PAYHOOK_ENCRYPTION_KEY to the new key before you start the gateway."
			if keyFile != "" {
				next = "The new key is in " + keyFile + ": keep a copy."
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Secrets are re-encrypted. %s\nEarlier backups still need the old key.\n", next)
			return err
		},
	}
	dataFlag(cmd.Flags(), &config.DataDir)
	cmd.Flags().StringVar(&config.DatabaseURL, "database-url", "", "the `URL` of the PostgreSQL database, instead of the data folder")
	return cmd
}
