// Payhook is the gateway, the reconciler and the operator's command line.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"terraform-provider-payhook/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
