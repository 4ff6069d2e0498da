package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"terraform-provider-payhook/internal/api"
)

func dismissCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "dismiss {MESSAGE... | --source SOURCE {EVENT... | --before TIME}}", Short: "Give up on messages, or on unrouted events",
		Long: `Cancel messages that will never succeed or, with --source, give up on its unrouted events.
They are no longer reported, and are deleted under the usual retention; until then a replay can still send them.`,
		Example: "  payhook dismiss 9223372036854775807\n  payhook dismiss --source shop --before 30d",
		Args:    takes(0, math.MaxInt), ValidArgsFunction: cobra.NoFileCompletions,
	}
	source := sourceFlag(cmd, "dismiss unrouted events of this `source`")
	var before time.Time
	cmd.Flags().Var((*timeFlag)(&before), "before", `all of them that were received before, such as "30d" or "now"`)
	return remote(cmd, func(ctx context.Context, s session, args []string) (err error) {
		var n int
		noun := "message"
		switch {
		case (len(args) == 0) == before.IsZero() || *source == "" && len(args) == 0:
			return usageError(cmd, errors.New("name messages, or a source with either events or --before"))
		case *source == "":
			n, err = s.dismissMessages(ctx, args)
		default:
			noun = "unrouted event"
			n, err = s.dismissEvents(ctx, *source, args, before)
		}
		if err != nil {
			return fmt.Errorf("%w%s", err, onlyIf(n > 0, "; "+plural(n, noun)+" had been dismissed"))
		}
		missed := len(slices.Compact(slices.Sorted(slices.Values(args)))) - n
		if missed > 0 {
			defer s.notef("%s matched no unrouted event: `payhook sources unrouted %s` lists them.", plural(missed, "id"), *source)
		}
		return offUnless(missed <= 0, s.show(api.Count{Count: n}, func() { s.linef("Dismissed %s.", plural(n, noun)) }))
	})
}

// dismissMessages finds them all before it dismisses any.
func (s session) dismissMessages(ctx context.Context, refs []string) (n int, err error) {
	ids := make([]string, len(refs))
	for i, ref := range refs {
		if ids[i], err = s.messageID(ctx, ref); err != nil {
			return 0, err
		}
	}
	for n, id := range ids {
		if _, err := s.client.DismissMessage(ctx, id); err != nil {
			return n, err
		}
	}
	return len(ids), nil
}

func (s session) dismissEvents(ctx context.Context, source string, eventIDs []string, before time.Time) (total int, err error) {
	id, err := s.sourceID(ctx, source)
	if err != nil {
		return 0, err
	}
	if len(eventIDs) == 0 {
		return s.client.DismissEvents(ctx, id, api.Dismissal{Before: before})
	}
	for page := range slices.Chunk(eventIDs, api.MaxPageSize) {
		n, err := s.client.DismissEvents(ctx, id, api.Dismissal{EventIDs: page})
		if total += n; err != nil {
			return total, err
		}
	}
	return total, nil
}
