package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/system/rig"
)

// The commands that the story runs more than once.
var (
	plan  = []string{"plan", "-detailed-exitcode"}
	apply = []string{"apply", "-auto-approve"}
)

// story is the demo's steps, and the payments that they follow.
type story struct {
	stage
	lost []*payment
}

func run(ctx context.Context, n *narrator) (err error) {
	s := &story{stage: stage{narrator: n}}
	defer func() { err = errors.Join(err, s.close()) }()

	n.line(bold, "Payhook demo: a receiver goes down, and no payment is lost")
	n.line(dim, "Building the provider and the gateway, which takes a while the first time...")
	if err := s.build(ctx); err != nil {
		return err
	}
	started := time.Now()
	for _, step := range []func(context.Context) error{
		s.startServers, s.refuseBadURL, s.applyQuickstart, s.deliver, s.breakReceiver, s.reportFailures, s.resend, s.endClean,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	n.line(green, "\nAll %d payments reached the shop, once each, in %.0f seconds.", len(s.shop.payments), time.Since(started).Seconds())
	n.line("", "Next: read examples/quickstart, then follow docs/guides/getting-started.md.")
	return nil
}

func (s *story) startServers(ctx context.Context) error {
	s.step("Start a gateway, and a shop that receives webhooks")
	if err := s.start(ctx); err != nil {
		return err
	}
	s.say("gateway   payhook serve on %s, playing %s", s.gateway.URL, publicURL)
	s.say("shop      HTTPS on this machine, playing https://%s", rig.SinkHost)
	s.say("config    examples/quickstart, run by %s", s.terraform.CLI)
	s.line(dim, "   The demo stands in for both platforms. Nothing leaves this machine.")
	return nil
}

func (s *story) refuseBadURL(ctx context.Context) error {
	s.step("A URL that the platform would refuse never gets past the plan")
	return s.cli(ctx, []string{"plan", "-var", "bank_url=https://" + rig.SinkHost + ":8080/hooks/bank"}, 1, "8443")
}

func (s *story) applyQuickstart(ctx context.Context) error {
	s.step("Create the sources, endpoints and secrets")
	if err := s.cli(ctx, apply, 0, "8 added"); err != nil {
		return err
	}
	s.say("You would paste those two URLs into the platforms' dashboards, once.")
	return nil
}

func (s *story) deliver(ctx context.Context) error {
	s.step("Customers pay, and each platform sends a signed webhook")
	paid, err := s.pay(ctx, platform.Bank, platform.Bitsby)
	if err != nil {
		return err
	}
	if err := s.show(ctx, paid, 1); err != nil {
		return err
	}
	forged := &payment{platform: platform.Bank}
	forged.webhookID, forged.body = platform.Bank.Sample("", time.Now())
	if err := s.send(ctx, forged, platform.Bank.NewKey(), http.StatusUnauthorized); err != nil {
		return err
	}
	s.say("The shop checks bank signatures with the official Standard Webhooks library.")
	s.say("A forged webhook, sent too, was refused by the gateway.")
	return nil
}

func (s *story) breakReceiver(ctx context.Context) (err error) {
	s.step("A bad deploy breaks the shop, and customers keep paying")
	s.shop.setBroken(true)
	if s.lost, err = s.pay(ctx, platform.Bank, platform.Bank, platform.Bitsby); err != nil {
		return err
	}
	s.line(dim, "   Retries normally go on for days. The demo sets retry_schedule = [\"1s\"].")
	return s.show(ctx, s.lost, 0)
}

func (s *story) reportFailures(ctx context.Context) error {
	s.step("The next plan reports what failed, and why")
	s.warnings = true
	defer func() { s.warnings = false }()
	return s.cli(ctx, plan, 2, "Failed bank messages: 2", "Failed Bitsby messages: 1", "2 to change")
}

func (s *story) resend(ctx context.Context) error {
	s.step("Repair the shop, and apply: the failed messages are resent, one a second")
	s.shop.setBroken(false)
	if err := s.cli(ctx, apply, 0, "2 changed"); err != nil {
		return err
	}
	return s.show(ctx, s.lost, 1)
}

func (s *story) endClean(ctx context.Context) error {
	s.step("Nothing is left to do")
	if err := s.cli(ctx, plan, 0, "No changes."); err != nil {
		return err
	}
	for _, pay := range s.shop.payments {
		if err := s.shop.check(pay, 1); err != nil {
			return err
		}
	}
	return nil
}

// pay sends one new payment from each of the platforms.
func (s *story) pay(ctx context.Context, platforms ...*platform.Platform) ([]*payment, error) {
	var paid []*payment
	for _, p := range platforms {
		pay := s.shop.expect(p)
		if err := s.send(ctx, pay, s.shop.keys[p], http.StatusOK); err != nil {
			return nil, err
		}
		paid = append(paid, pay)
	}
	return paid, nil
}

// show waits for the gateway to finish, and tells what became of payments that the shop must have accepted so many times.
func (s *story) show(ctx context.Context, payments []*payment, accepted int) error {
	if _, err := s.gateway.Drain(ctx); err != nil {
		return err
	}
	for _, pay := range payments {
		if err := s.shop.check(pay, accepted); err != nil {
			return err
		}
		name := fmt.Sprintf("%-6s payment %.8s", pay.platform, pay.platform.Identify(nil, pay.body).Reference)
		if accepted == 0 {
			s.line(red, "   ✗ %s  failed: the shop answered 500 until the attempts ran out", name)
		} else {
			s.line(green, "   ✓ %s  delivered: signature valid, all %d bytes the same", name, len(pay.body))
		}
	}
	return nil
}
