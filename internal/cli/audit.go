package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
)

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "audit", Short: "List who changed what, newest first",
		Example: "  payhook audit --endpoint shop/orders\n  payhook audit --since 7d --limit 0 --json",
	}
	var query api.AuditQuery
	endpoint, source := endpointFlag(cmd, "endpoint", "only changes to this `endpoint`"), sourceFlag(cmd, "only changes to this `source`")
	cmd.Flags().Var((*timeFlag)(&query.Since), "since", `only changes since, such as "2h" or "2027-01-31"`)
	limit := limitFlag(cmd)
	return remote(cmd, func(ctx context.Context, s session, _ []string) (err error) {
		if *endpoint != "" && *source != "" {
			return usageError(cmd, errors.New("give either --endpoint or --source"))
		}
		if query.TargetID, err = s.endpointID(ctx, *endpoint); *source != "" {
			query.TargetID, err = s.sourceID(ctx, *source)
		}
		if err != nil {
			return err
		}
		query.Paging = pageFor(*limit)
		entries, cut, err := client.Take(s.client.Audit(ctx, query), *limit)
		if err != nil {
			return err
		}
		defer s.more(cut)
		return s.show(entries, func() {
			table(s.printer, "changes", "AT,WHO,VIA,ACTION,TARGET,CHANGES", entries, func(e api.AuditEntry) []string {
				return []string{moment(e.At), e.Actor, e.Via, e.Action, e.Target, describeChanges(e.Changes)}
			})
		})
	})
}

func describeChanges(changes []api.Change) string {
	parts := make([]string, len(changes))
	for i, c := range changes {
		parts[i] = c.Field + ": " + onlyIf(c.From != "", c.From+" → ") + cmp.Or(c.To, "unset")
	}
	return strings.Join(parts, "; ")
}
