package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"terraform-provider-payhook/internal/api"
)

func tokensCommand() *cobra.Command {
	return group("tokens", "Create, list and revoke API tokens", tokensCreate(), tokensList(), tokensRevoke())
}

func tokensCreate() *cobra.Command {
	cmd := &cobra.Command{
		Use: "create NAME --scope SCOPE", Short: "Create a token and print it, once",
		Long: `Create a token. Only its hash is stored, so this is the one time that it is shown. The audit log shows its name.

  read     enough for a drift-detecting plan; no secrets or payloads
  operate  also payloads, resend, replay, retry-now, dismiss and tests
  publish  only publishing events
  admin    everything`,
		Example: "  payhook tokens create nightly-drift --scope read | gh secret set PAYHOOK_READ_TOKEN",
		Args:    takes(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	scopes := cmd.Flags().StringSlice("scope", nil, "a `scope` of the token (repeatable): "+api.Joined(api.Scopes))
	completeFrom(cmd, "scope", api.Scopes)
	require(cmd, "scope")
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		request := api.NewToken{Name: strings.TrimSpace(args[0])}
		for _, scope := range *scopes {
			request.Scopes = append(request.Scopes, api.Scope(scope))
		}
		token, err := s.client.CreateToken(ctx, request)
		if err != nil {
			return err
		}
		return s.show(token, func() {
			s.notef("Created %s (%s). It is not shown again.", token.Name, api.Joined(token.Scopes))
			s.linef("%s", string(token.Value))
		})
	})
}

func tokensList() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List tokens", Example: "  payhook tokens list"}
	return remote(cmd, func(ctx context.Context, s session, _ []string) error {
		tokens, err := s.client.Tokens(ctx)
		if err != nil {
			return err
		}
		return s.show(append([]api.Token{}, tokens...), func() {
			table(s.printer, "tokens but the admin token", "TOKEN,SCOPES,CREATED,ID", tokens, func(t api.Token) []string {
				return []string{t.Name, api.Joined(t.Scopes), moment(t.CreatedAt), t.ID}
			})
		})
	})
}

func tokensRevoke() *cobra.Command {
	cmd := &cobra.Command{
		Use: "revoke TOKEN", Short: "End a token at once, by its name or id", Example: "  payhook tokens revoke nightly-drift",
		Args: takes(1, 1), ValidArgsFunction: first(completeTokens),
	}
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		tokens, err := s.client.Tokens(ctx)
		if err != nil {
			return err
		}
		ref := strings.TrimSpace(args[0])
		i := slices.IndexFunc(tokens, func(t api.Token) bool { return strings.EqualFold(t.ID, ref) || strings.EqualFold(t.Name, ref) })
		if i < 0 {
			// The argument may be the token itself, so it is not echoed.
			return fmt.Errorf("no token has that name or id: `%s list` shows them", cmd.Parent().CommandPath())
		}
		if err := s.client.RevokeToken(ctx, tokens[i].ID); err != nil {
			return err
		}
		return s.show(tokens[i], func() { s.linef("Revoked %s.", tokens[i].Name) })
	})
}
