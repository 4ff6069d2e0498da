package cli_test

import (
	"context"
	"io"
	"strings"
	"testing"

	"terraform-provider-payhook/internal/cli"
)

func TestAMistypedCommandLineSaysWhatToDo(t *testing.T) {
	t.Parallel()
	for line, words := range map[string]string{
		"help nope": `"nope"`, "completion nope": "choose from bash", "replay orders": "--since is missing", "tokens create ci": "--scope is missing",
		"audit -n -1": "a whole number", "sources unrouted ": "is empty", "audit --token-file -": "standard input is empty",
	} {
		run(t, strings.Split(line, " ")...).want(1, words)
	}
	run(t, "completion", "bash").want(0, "__start_payhook")
}

func TestDescriptionsFitATerminal(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"serve", "verify", "listen", "resend"} {
		description, _, _ := strings.Cut(run(t, "help", name).want(0, "Examples:").out, "Usage:")
		for line := range strings.SplitSeq(description, "\n") {
			if len(line) > 80 {
				t.Errorf("%s: %q", name, line)
			}
		}
	}
}

func TestOutputThatCannotBeWrittenIsAnError(t *testing.T) {
	t.Parallel()
	reader, closed := io.Pipe()
	_ = reader.Close()
	var notes output
	if code := cli.Run(t.Context(), []string{"version"}, nil, closed, &notes); code != 1 || !strings.Contains(notes.String(), "incomplete") {
		t.Errorf("exited %d: %s", code, notes.String())
	}
}

func TestAnInterruptEndsTheWaitForInput(t *testing.T) {
	t.Parallel()
	silent, _ := io.Pipe()
	defer silent.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	if code := cli.Run(ctx, []string{"verify", "-"}, silent, io.Discard, io.Discard); code != 130 {
		t.Errorf("exited %d", code)
	}
}

func TestCommandsTakeWhatOperatorsType(t *testing.T) {
	o := newOperator(t)
	o.run("--json", "endpoints", "list").want(0, `"name": "orders"`)
	o.run("dismiss", "--source", "shop", "evt_nope").want(2, "1 id matched no unrouted event")
	o.run("tokens", "create", "nightly", "--scope", "read").want(0)
	complete := func(command string, args ...string) string {
		line := append(strings.Fields("__complete "+command), "--url", o.URL, "--token-file", o.tokenFile)
		offers, _, _ := strings.Cut(run(t, append(line, args...)...).out, ":")
		return strings.TrimSpace(offers)
	}
	for want, got := range map[string]string{
		"shop/orders": complete("resend", "s"), "orders": complete("resend", "o"), "": complete("resend", "orders", ""), "nightly": complete("tokens revoke", "n"),
	} {
		if got != want {
			t.Errorf("offered %q, want %q", got, want)
		}
	}
}
