// Command demo shows Payhook's main job on the real programs and a real
// Terraform: webhooks fail while a receiver is down, a plan reports them, and
// an apply resends them. It stands in for the two platforms, uses loopback
// only, and fails unless every step has the outcome that it describes.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	colour := term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == ""
	err := run(ctx, &narrator{out: os.Stdout, colour: colour})
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "\nThe demo stopped:", err)
		os.Exit(1)
	}
}
