// Package tfrun builds Payhook's programs from the checkout and runs a real
// Terraform or OpenTofu on them, offline. The demo and the benchmarks use it
// directly; tests use it through package tftest.
package tfrun

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hashicorp/go-version"
)

// CLIVariable names the environment variable that chooses the CLI: a path, or a name on PATH.
const CLIVariable = "PAYHOOK_TEST_CLI"

// OldestCLI is the first release, of either CLI, with write-only attributes.
const OldestCLI = "1.11"

// ErrNoCLI means that neither PATH nor the checkout holds a recent enough CLI.
var ErrNoCLI = errors.New("found no terraform or tofu " + OldestCLI + " or later")

// Kind is a CLI's product name.
type Kind string

// The CLIs.
const (
	Terraform Kind = "Terraform"
	OpenTofu  Kind = "OpenTofu"
)

// CLI is an installed Terraform or OpenTofu.
type CLI struct {
	Path    string // absolute
	Kind    Kind
	Version *version.Version
}

func (c CLI) String() string { return fmt.Sprintf("%s %s", c.Kind, c.Version) }

// AtLeast reports whether the CLI is the given release, such as "1.14", or a later one.
func (c CLI) AtLeast(release string) bool {
	return c.Version.Core().GreaterThanOrEqual(version.Must(version.NewVersion(release)))
}

// HasActions reports whether the CLI has actions and the query command.
func (c CLI) HasActions() bool { return c.Kind == Terraform && c.AtLeast("1.14") }

// ToolDir is the git-ignored folder of the checkout that holds the named tool.
func ToolDir(name string) (string, error) {
	root, err := Root()
	return filepath.Join(root, ".tools", name), err
}

// FindCLI returns the CLI that [CLIVariable] names, else terraform or tofu from
// PATH, else the one that make installed. It passes over any older than [OldestCLI].
func FindCLI(ctx context.Context) (CLI, error) {
	if name := strings.TrimSpace(os.Getenv(CLIVariable)); name != "" {
		cli, err := Inspect(ctx, name)
		if err != nil {
			return CLI{}, fmt.Errorf("%s=%s: %w", CLIVariable, name, err)
		}
		return cli, nil
	}
	pinned, err := ToolDir("terraform")
	if err != nil {
		return CLI{}, err
	}
	var passedOver []error
	for _, name := range []string{"terraform", "tofu", filepath.Join(pinned, "bin", "terraform")} {
		if _, err := exec.LookPath(name); err != nil {
			continue
		}
		cli, err := Inspect(ctx, name)
		if err == nil {
			return cli, nil
		}
		passedOver = append(passedOver, err)
	}
	return CLI{}, errors.Join(append(passedOver, ErrNoCLI)...)
}

var versionLine = regexp.MustCompile(`(?m)^(Terraform|OpenTofu) v(\S+)`)

// Inspect asks the program with this name or path what it is. One older than [OldestCLI] is an error.
func Inspect(ctx context.Context, name string) (CLI, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return CLI{}, err
	}
	if path, err = filepath.Abs(path); err != nil {
		return CLI{}, err
	}
	cmd := exec.CommandContext(ctx, path, "version")
	cmd.Env = CleanEnviron()
	out, err := cmd.Output()
	if err != nil {
		return CLI{}, fmt.Errorf("%s version: %w", path, err)
	}
	match := versionLine.FindSubmatch(out)
	if match == nil {
		return CLI{}, fmt.Errorf("%s is neither Terraform nor OpenTofu", path)
	}
	release, err := version.NewVersion(string(match[2]))
	if err != nil {
		return CLI{}, fmt.Errorf("%s version: %w", path, err)
	}
	cli := CLI{Path: path, Kind: Kind(match[1]), Version: release}
	if !cli.AtLeast(OldestCLI) {
		return CLI{}, fmt.Errorf("%s is %s, and Payhook needs %s or later", path, cli, OldestCLI)
	}
	return cli, nil
}

// CleanEnviron is this process's environment without the settings of Terraform,
// OpenTofu and Payhook, so that a child cannot reach the user's own gateway or
// state. It turns the CLI's update check off.
func CleanEnviron() []string {
	var env []string
	for _, entry := range os.Environ() {
		if prefix, _, _ := strings.Cut(entry, "_"); prefix != "TF" && prefix != "TOFU" && prefix != "PAYHOOK" {
			env = append(env, entry)
		}
	}
	return append(env, "CHECKPOINT_DISABLE=1")
}
