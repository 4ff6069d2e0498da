// Command testreport runs "go test" with its arguments, shows the output of
// what failed, and ends with what was skipped and a count of every outcome.
//
//	testreport [-no-skips] -- GO-TEST-ARGUMENTS
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
)

func main() {
	noSkips := flag.Bool("no-skips", false, "fail if any test is skipped")
	flag.Parse()
	if !run(context.Background(), flag.Args(), *noSkips) {
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, noSkips bool) bool {
	r := newReport(os.Stdout)
	cmd := exec.CommandContext(ctx, "go", append([]string{"test", "-json"}, args...)...)
	cmd.Stderr = os.Stderr
	events, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		err = r.read(events)
		events.Close()
		err = errors.Join(err, cmd.Wait())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "go test:", err)
	}
	return r.finish(noSkips) && err == nil
}
