// Package tftest gives tests a real Terraform or OpenTofu, and Payhook's
// programs built from the checkout. Set PAYHOOK_TEST_CLI to choose the CLI.
package tftest

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"terraform-provider-payhook/internal/tftest/tfrun"
)

var findCLI = sync.OnceValues(func() (tfrun.CLI, error) { return tfrun.FindCLI(context.Background()) })

// CLI returns the Terraform or OpenTofu under test.
func CLI(tb testing.TB) tfrun.CLI {
	tb.Helper()
	cli, err := findCLI()
	if err != nil {
		tb.Fatalf("%v\n\"make test\" installs one into the checkout.", err)
	}
	return cli
}

// NeedActions skips the test unless the CLI has actions and the query command.
// In the suites that CI also runs on OpenTofu, with no skip allowed, the test's
// top-level name must hold "Action" or "Query", so that it can be left out.
func NeedActions(tb testing.TB) {
	tb.Helper()
	if cli := CLI(tb); !cli.HasActions() {
		tb.Skipf("actions and query need Terraform 1.14 or later, and this is %s", cli)
	}
}

// Root returns the top folder of the checkout.
func Root(tb testing.TB) string {
	tb.Helper()
	root, err := tfrun.Root()
	check(tb, err)
	return root
}

// Provider returns the provider, built from the checkout.
func Provider(tb testing.TB) tfrun.Provider {
	tb.Helper()
	provider, err := tfrun.BuildProvider(buildContext(tb))
	check(tb, err)
	return provider
}

// Payhook returns the path of the payhook command, built from the checkout.
func Payhook(tb testing.TB) string {
	tb.Helper()
	path, err := tfrun.BuildPayhook(buildContext(tb))
	check(tb, err)
	return path
}

// Build returns the path of another program of the checkout; see [tfrun.Build].
func Build(tb testing.TB, pkg, name string) string {
	tb.Helper()
	path, err := tfrun.Build(buildContext(tb), pkg, name)
	check(tb, err)
	return path
}

// buildContext outlives the test, since other tests share the build.
func buildContext(tb testing.TB) context.Context {
	tb.Helper()
	check(tb, noteSources())
	return context.WithoutCancel(tb.Context())
}

// noteSources looks at every source of the programs. "go test" reuses a result
// until a file that the test process looked at changes, and it cannot see what
// a child "go build" reads.
var noteSources = sync.OnceValue(func() error {
	root, err := tfrun.Root()
	if err != nil {
		return err
	}
	for _, name := range []string{"go.mod", "go.sum", "main.go", "internal", "examples"} {
		// Listing a folder records the size and time of everything in it.
		err := filepath.WalkDir(filepath.Join(root, name), func(_ string, _ fs.DirEntry, err error) error { return err })
		if err != nil && !os.IsNotExist(err) {
			return err
		}
	}
	return nil
})

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
