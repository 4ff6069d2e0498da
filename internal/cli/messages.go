package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
)

func messagesCommand() *cobra.Command {
	return group("messages", "List, inspect and resend messages", messagesList(), messagesShow(), messagesResend())
}

func messagesList() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List messages, newest first",
		Example: "  payhook messages list --status failed --endpoint shop/orders\n  payhook messages list --search 9223372036854775807\n  payhook messages list --since 2h --json",
	}
	var query api.MessageQuery
	f := cmd.Flags()
	endpoint, source := endpointFlag(cmd, "endpoint", "only those for this `endpoint`"), sourceFlag(cmd, "only those of this `source`")
	f.StringVar((*string)(&query.Status), "status", "", "only those in this `state`: "+api.Joined(api.Statuses))
	completeFrom(cmd, "status", api.Statuses)
	f.StringVar(&query.EventType, "type", "", "only those of this event `type`")
	f.StringVar(&query.Search, "search", "", "only those with this webhook, transaction or invoice `id`")
	f.Var((*timeFlag)(&query.Since), "since", `only those received since, such as "2h" or "2027-01-31"`)
	f.Var((*timeFlag)(&query.Until), "until", "only those received before")
	limit := limitFlag(cmd)
	return remote(cmd, func(ctx context.Context, s session, _ []string) (err error) {
		if query.EndpointID, err = s.endpointID(ctx, *endpoint); err != nil {
			return err
		}
		if query.SourceID, err = s.sourceID(ctx, *source); err != nil {
			return err
		}
		query.Paging = pageFor(*limit)
		messages, cut, err := client.Take(s.client.Messages(ctx, query), *limit)
		if err != nil {
			return err
		}
		defer s.more(cut)
		return s.show(messages, func() {
			table(s.printer, "messages", "ID,RECEIVED,ENDPOINT,TYPE,REFERENCE,STATUS,ATTEMPTS,LAST RESULT", messages, func(m api.Message) []string {
				return []string{m.ID, moment(m.ReceivedAt), m.Endpoint, m.EventType, m.Reference, string(m.Status), number(m.Attempts), m.LastResult}
			})
		})
	})
}

// messageID takes a message's id, or a webhook, transaction or invoice id that only one message has.
func (s session) messageID(ctx context.Context, ref string) (string, error) {
	ref = strings.TrimSpace(ref)
	if id := strings.ToLower(ref); strings.HasPrefix(id, client.MessagePrefix) && strings.Count(id, "_") == 2 {
		return id, nil
	}
	var page api.Page[api.Message]
	var err error
	if ref != "" {
		page, err = s.client.ListMessages(ctx, api.MessageQuery{Search: ref, Paging: api.Paging{Limit: 5}})
	}
	switch {
	case err != nil:
		return "", err
	case len(page.Items) == 0:
		return "", fmt.Errorf("no message has the id %q: give a whole message, webhook, transaction or invoice id", ref)
	case len(page.Items) > 1:
		var choices []string
		for _, m := range page.Items {
			choices = append(choices, fmt.Sprintf("%s (%s, %s)", m.ID, m.Endpoint, m.Status))
		}
		return "", fmt.Errorf("several messages have the id %q: name one, such as %s", ref, strings.Join(choices, " or "))
	default:
		return page.Items[0].ID, nil
	}
}

// onMessage makes cmd a remote command whose one argument names a message.
func onMessage(cmd *cobra.Command, run func(ctx context.Context, s session, id string) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = takes(1, 1), cobra.NoFileCompletions
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		id, err := s.messageID(ctx, args[0])
		if err != nil {
			return err
		}
		return run(ctx, s, id)
	})
}

func messagesShow() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show MESSAGE", Short: "Show a message and its attempts, or its body",
		Long:    "Show a message and its attempts. Name it by its id, or by a webhook, transaction or invoice id.",
		Example: "  payhook messages show 9223372036854775807\n  payhook messages show 9223372036854775807 --body > event.json",
	}
	body := cmd.Flags().Bool("body", false, "print the body instead: byte for byte, unless to a terminal")
	return onMessage(cmd, func(ctx context.Context, s session, id string) error {
		if *body {
			return s.showBody(ctx, id)
		}
		m, err := s.client.Message(ctx, id)
		if err != nil {
			return err
		}
		return s.show(m, func() {
			s.fields("Message", m.ID, "Endpoint", m.Endpoint, "Status", string(m.Status), "Last result", m.LastResult, "Type", m.EventType,
				"Webhook ID", m.WebhookID, "Reference", m.Reference, "Came by", string(m.Origin), "Received", moment(m.ReceivedAt),
				"Next attempt", moment(m.NextAttemptAt), "Finished", moment(m.FinishedAt))
			s.linef("")
			table(s.printer, "attempts in the last 30 days", "ATTEMPT,AT,TOOK,RESULT", m.AttemptLog, func(a api.Attempt) []string {
				return []string{number(a.Number), moment(a.At), (time.Duration(a.DurationMS) * time.Millisecond).String(), a.Result}
			})
		})
	})
}

func (s session) showBody(ctx context.Context, id string) error {
	body, err := s.client.MessageBody(ctx, id)
	switch {
	case err != nil:
	case isTerminal(s.out):
		s.body(body)
	default:
		_, err = s.out.Write(body)
	}
	return err
}

func messagesResend() *cobra.Command {
	cmd := &cobra.Command{
		Use: "resend MESSAGE", Short: "Make one attempt at a message now, and wait for the result",
		Long:    fmt.Sprintf("Make one attempt at a message now. An endpoint takes %d of these an hour.", api.SingleResendsPerHour),
		Example: "  payhook messages resend 9223372036854775807\n  payhook messages resend 9223372036854775807 --to shop/new-orders",
	}
	to := endpointFlag(cmd, "to", "send it to this `endpoint` of the same source instead")
	force := cmd.Flags().Bool("force", false, "send it even if the endpoint has already received it")
	return onMessage(cmd, func(ctx context.Context, s session, id string) error {
		target, err := s.endpointID(ctx, *to)
		if err != nil {
			return err
		}
		queued, err := s.client.ResendMessage(ctx, id, api.SingleResend{EndpointID: target, Force: *force})
		if err != nil {
			return err
		}
		return s.awaitAttempt(ctx, queued)
	})
}

// awaitAttempt reports the attempt that a resend or a test queued.
func (s session) awaitAttempt(ctx context.Context, queued api.Message) error {
	m, err := s.client.AwaitAttempt(ctx, queued)
	if err != nil {
		return err
	}
	delivered := m.Status == api.Delivered
	return offUnless(delivered, s.show(m, func() {
		s.linef("%s was %sdelivered to %s: %s", m.ID, onlyIf(!delivered, "not "), m.Endpoint, m.LastResult)
	}))
}
