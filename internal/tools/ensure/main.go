// Command ensure prints the path of a program that a make target needs. When
// PATH has none that will do, it installs the pinned release under .tools.
//
//	ensure [-pinned] NAME
//
// The name "cli" stands for any Terraform or OpenTofu that runs the provider,
// and "terraform" for one that also has actions.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/product"
	"github.com/hashicorp/hc-install/releases"

	"terraform-provider-payhook/internal/tftest/tfrun"
)

// A pin is a conda-forge package, and the pattern that finds its program once installed.
type pin struct{ pkg, version, program string }

var pins = map[string]pin{
	"terraform":     {"terraform", "1.15.5", "bin/terraform"},
	"tofu":          {"opentofu", "1.11.5", "bin/tofu"},
	"golangci-lint": {"golangci-lint", "2.12.2", "bin/golangci-lint"},
	"goreleaser":    {"goreleaser", "2.11.2", "bin/goreleaser"},
	"actionlint":    {"actionlint", "1.7.12", "bin/actionlint"},
	"restapi":       {"terraform-provider-restapi", "3.0.0", "plugins/*/*/restapi/*/*/terraform-provider-restapi*"},
}

func main() {
	pinned := flag.Bool("pinned", false, "use the pinned release even if PATH has the program")
	flag.Parse()
	find := ensure
	if *pinned {
		find = install
	}
	path, err := find(context.Background(), flag.Arg(0))
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
	fmt.Println(path)
}

func ensure(ctx context.Context, name string) (string, error) {
	switch name {
	case "cli":
		cli, err := tfrun.FindCLI(ctx)
		if !errors.Is(err, tfrun.ErrNoCLI) {
			return cli.Path, err
		}
		fmt.Fprintln(os.Stderr, err)
		return install(ctx, "terraform")
	case "terraform":
		if cli, err := tfrun.Inspect(ctx, name); err == nil && cli.HasActions() {
			return cli.Path, nil
		}
	default:
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return install(ctx, name)
}

func install(ctx context.Context, name string) (string, error) {
	p, ok := pins[name]
	if !ok {
		return "", fmt.Errorf("no release of %q is pinned", name)
	}
	dir, err := tfrun.ToolDir(name)
	if err != nil {
		return "", err
	}
	// The stamp is written last, so an interrupted install and a changed pin both install again.
	stamp := filepath.Join(dir, "pinned-"+p.version)
	if _, err := os.Stat(stamp); err != nil {
		fmt.Fprintf(os.Stderr, "Installing %s %s into %s\n", p.pkg, p.version, dir)
		if err := download(ctx, p, dir); err != nil {
			return "", fmt.Errorf("installing %s %s: %w\nInstall it yourself and put it on PATH", p.pkg, p.version, err)
		}
		if err := os.WriteFile(stamp, nil, 0o600); err != nil {
			return "", err
		}
	}
	found, err := filepath.Glob(filepath.Join(dir, p.program))
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("%s holds no %s: delete that folder and try again", dir, p.program)
	}
	if err != nil {
		return "", err
	}
	return found[0], nil
}

func download(ctx context.Context, p pin, dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for _, manager := range []string{"micromamba", "conda"} {
		if _, err := exec.LookPath(manager); err != nil {
			continue
		}
		out, err := exec.CommandContext(ctx, manager, "create", "--yes", "--quiet", "--prefix", dir,
			"--override-channels", "--channel", "conda-forge", p.pkg+"="+p.version).CombinedOutput()
		if err != nil {
			return fmt.Errorf("%s: %w\n%s", manager, err, out)
		}
		return nil
	}
	if p.pkg != "terraform" {
		return errors.New("found neither micromamba nor conda")
	}
	release := releases.ExactVersion{
		Product:    product.Terraform,
		Version:    version.Must(version.NewVersion(p.version)),
		InstallDir: filepath.Join(dir, "bin"),
	}
	if err := os.MkdirAll(release.InstallDir, 0o750); err != nil {
		return err
	}
	_, err := release.Install(ctx)
	return err
}
