package provider_test

import (
	"testing"
	"time"

	"terraform-provider-payhook/internal/platform"
)

func TestWhichFirstTriggersRotate(t *testing.T) {
	t.Parallel()
	const (
		day      = 24 * time.Hour
		triggers = "rotate_triggers = { n = 1 }"
		leak     = triggers + "\noverlap = \"0s\""
		block    = "import {\n to = payhook_bank_secret.orders\n id = \"shop/orders\"\n}"
	)
	secret := func(arguments string) string {
		return "resource \"payhook_bank_secret\" \"orders\" {\nendpoint_id = local.id\n" + arguments + "\n}"
	}
	command := func(o outage) { o.importing(0, "payhook_bank_secret.orders", "shop/orders") }
	writeBlock := func(o outage) { o.Write("import.tf", block) }
	apply := func(o outage) { o.Apply() }
	plan := func(o outage) { o.Plan(0) }
	wait := func(d time.Duration) func(outage) { return func(o outage) { o.gw.Advance(d) } }

	for name, c := range map[string]struct {
		before    []func(outage)
		arguments string
		rotates   bool
	}{
		"with an import block":              {[]func(outage){writeBlock}, triggers, false},
		"days after the command":            {[]func(outage){command, plan, wait(3 * day)}, triggers, false},
		"with a new resource":               {nil, triggers, false},
		"after the command and an apply":    {[]func(outage){command, apply}, triggers, true},
		"after the block and another apply": {[]func(outage){writeBlock, apply, apply}, triggers, true},
		"months after the block":            {[]func(outage){writeBlock, apply, wait(90 * day)}, triggers, true},
		"months after the command":          {[]func(outage){command, wait(90 * day)}, triggers, true},
		"no overlap with an import block":   {[]func(outage){writeBlock}, leak, true},
		"no overlap after the command":      {[]func(outage){command}, leak, true},
		"no overlap with a new resource":    {nil, leak, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := newOutage(t, platform.Bank, secret(""))
			key := o.gw.Secret(o.id)
			for _, step := range c.before {
				step(o)
			}
			o.configure(secret(c.arguments))
			o.Plan(2, "-out=saved")
			o.gw.Advance(30 * day) // the apply keeps to its plan
			o.Apply("saved")
			equal(t, "rotated", o.gw.Secret(o.id) != key, c.rotates)
			o.Plan(0)
		})
	}
}
