package tfrun

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// Taken before a test can change them.
var (
	startDir, errStartDir = os.Getwd()
	startEnv              = os.Environ()
	goTool, errGoTool     = exec.LookPath("go")
)

// Root returns the top folder of the checkout that the process was started in.
func Root() (string, error) {
	if errStartDir != nil {
		return "", errStartDir
	}
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("run this from inside the Payhook checkout")
}

// BuildProvider returns the provider, built from the checkout.
func BuildProvider(ctx context.Context) (Provider, error) {
	path, err := Build(ctx, ".", "terraform-provider-payhook")
	return Provider{Address: Address, Version: "0.1.0", Path: path}, err
}

// BuildPayhook returns the path of the payhook command, built from the checkout.
func BuildPayhook(ctx context.Context) (string, error) {
	return Build(ctx, "./internal/cmd/payhook", "payhook")
}

// builds maps a program's name to its build in this process, a func() (string, error).
var builds sync.Map

// Build returns the path of the program made from pkg, a main package named
// from the top of the checkout. All processes share one copy under the given
// name, which is linked again only when its sources have changed.
func Build(ctx context.Context, pkg, name string) (string, error) {
	once, _ := builds.LoadOrStore(name, sync.OnceValues(func() (string, error) { return build(ctx, pkg, name) }))
	return once.(func() (string, error))()
}

func build(ctx context.Context, pkg, name string) (string, error) {
	root, err := Root()
	if err = errors.Join(err, errGoTool); err != nil {
		return "", err
	}
	path := filepath.Join(root, ".tools", "build", name)
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return "", err
	}
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return "", fmt.Errorf("waiting for another build of %s: %w", name, err)
	}
	defer lock.Close()

	// Leaving out debug information makes the link quicker.
	cmd := exec.CommandContext(ctx, goTool, "build", "-buildvcs=false", "-ldflags=-w", "-o", path, pkg)
	cmd.Dir = root
	cmd.Env = append(append([]string(nil), startEnv...), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build %s: %w\n%s", pkg, err, out)
	}
	return path, nil
}
