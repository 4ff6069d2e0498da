package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"terraform-provider-payhook/internal/api"
)

func secretCommand() *cobra.Command {
	return group("secret", "Show an endpoint's secret, or revoke earlier ones", secretShow(), secretRevoke())
}

func describeSecret(info api.SecretInfo) string {
	if info.Version == 0 {
		return "none yet"
	}
	return fmt.Sprintf("version %d, from %s", info.Version, moment(info.RotatedAt)) +
		onlyIf(info.PreviousExpiresAt.After(time.Now()), "; an earlier one is live until "+moment(info.PreviousExpiresAt))
}

func secretShow() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show ENDPOINT", Short: "Print the secret that an endpoint's receiver needs",
		Example: "  payhook secret show shop/orders > webhook-secret",
	}
	return onEndpoint(cmd, func(ctx context.Context, s session, e api.Endpoint) error {
		secret, err := s.client.EndpointSecret(ctx, e.ID)
		if err != nil {
			return err
		}
		return s.show(secret, func() { s.linef("%s", string(secret.Value)) })
	})
}

func secretRevoke() *cobra.Command {
	cmd := &cobra.Command{
		Use: "revoke {ENDPOINT | --source SOURCE}", Short: "End every secret but the current one, at once",
		Long: `End every earlier secret of an endpoint or a source at once. A revoked secret cannot be installed again.
The current secret stays: if that is the one that leaked, rotate first.`,
		Example: "  payhook secret revoke shop/orders\n  payhook secret revoke --source shop",
		Args:    takes(0, 1), ValidArgsFunction: first(completeEndpoints),
	}
	source := sourceFlag(cmd, "revoke the earlier secrets that this `source` accepts from its platform")
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		if (*source == "") == (len(args) == 0) {
			return usageError(cmd, errors.New("name either an endpoint or a source"))
		}
		ref, find, revoke := *source, s.sourceID, s.client.RevokeSourceSecrets
		if len(args) == 1 {
			ref, find, revoke = args[0], s.endpointID, s.client.RevokeEndpointSecrets
		}
		id, err := find(ctx, ref)
		if err != nil {
			return err
		}
		info, err := revoke(ctx, id)
		if err != nil {
			return err
		}
		return s.show(info, func() {
			s.linef("Only the current secret of %s is live now: version %d, from %s.", ref, info.Version, moment(info.RotatedAt))
		})
	})
}
