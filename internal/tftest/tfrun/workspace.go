package tfrun

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// Address is the provider's source address.
const Address = "terraform.local/payhook/payhook"

// Provider is a provider program and the name under which a workspace offers it.
type Provider struct {
	Address string // host/namespace/type
	Version string
	Path    string // absolute
}

// Requirements returns a terraform block that requires the payhook provider and the extra ones.
func Requirements(extra ...Provider) string {
	var lines strings.Builder
	for _, p := range append([]Provider{{Address: Address}}, extra...) {
		fmt.Fprintf(&lines, "    %s = { source = %q }\n", path.Base(p.Address), p.Address)
	}
	return "terraform {\n  required_providers {\n" + lines.String() + "  }\n}\n"
}

// Workspace is a folder of configuration whose CLI installs providers from a private mirror and nowhere else.
type Workspace struct {
	CLI CLI
	Dir string
	// Env is the whole environment of the CLI. A later entry overrides an earlier one.
	Env []string
}

// NewWorkspace lays out an empty workspace under base, which the caller removes afterwards.
func NewWorkspace(cli CLI, base string, providers ...Provider) (*Workspace, error) {
	mirror, settings := filepath.Join(base, "mirror"), filepath.Join(base, "cli.tfrc")
	w := &Workspace{
		CLI: cli,
		Dir: filepath.Join(base, "config"),
		Env: append(CleanEnviron(), "TF_CLI_CONFIG_FILE="+settings, "TF_IN_AUTOMATION=1", "TF_INPUT=0"),
	}
	if err := errors.Join(os.MkdirAll(w.Dir, 0o750), os.MkdirAll(mirror, 0o750)); err != nil {
		return nil, err
	}
	for _, p := range providers {
		dir := filepath.Join(mirror, p.Address, p.Version, runtime.GOOS+"_"+runtime.GOARCH)
		if err := os.MkdirAll(dir, 0o750); err != nil {
			return nil, err
		}
		if err := os.Symlink(p.Path, filepath.Join(dir, "terraform-provider-"+path.Base(p.Address)+"_v"+p.Version)); err != nil {
			return nil, err
		}
	}
	text := fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", mirror)
	return w, os.WriteFile(settings, []byte(text), 0o600)
}

// Setenv sets a variable, such as PAYHOOK_URL or TF_VAR_name, for later commands.
func (w *Workspace) Setenv(name, value string) { w.Env = append(w.Env, name+"="+value) }

// Unsetenv removes a variable for later commands.
func (w *Workspace) Unsetenv(name string) {
	w.Env = slices.DeleteFunc(w.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
}

// Write creates or replaces a file of the configuration.
func (w *Workspace) Write(name, content string) error {
	file := filepath.Join(w.Dir, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o750); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(content), 0o600)
}

// Copy adds the .tf files of a folder, leaving behind any state or variables kept beside them.
func (w *Workspace) Copy(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".tf" {
			continue
		}
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		if err := w.Write(entry.Name(), string(content)); err != nil {
			return err
		}
	}
	return nil
}

// Command prepares a run of the CLI, without colour. Ending ctx interrupts it as Ctrl-C would.
func (w *Workspace) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, w.CLI.Path, append(slices.Clone(args), "-no-color")...)
	cmd.Dir = w.Dir
	cmd.Env = slices.Clone(w.Env)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 30 * time.Second
	return cmd
}

// Result is what a run of the CLI printed, and how it ended.
type Result struct {
	ExitCode       int
	Stdout, Stderr string
}

func (r Result) String() string { return r.Stdout + r.Stderr }

// Says reports whether either stream holds the text, however the CLI wrapped or aligned it.
func (r Result) Says(text string) bool {
	flat := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	return strings.Contains(flat(r.String()), flat(text))
}

// Run runs the CLI. Its exit code, whatever it is, is in the result and is no error.
func (w *Workspace) Run(ctx context.Context, args ...string) (Result, error) {
	var stdout, stderr bytes.Buffer
	cmd := w.Command(ctx, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		err = ctx.Err()
	}
	return Result{ExitCode: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}, err
}

// Expect runs the CLI and makes an error, with the output, of any exit code but those given.
func (w *Workspace) Expect(ctx context.Context, codes []int, args ...string) (Result, error) {
	result, err := w.Run(ctx, args...)
	if err == nil && !slices.Contains(codes, result.ExitCode) {
		err = fmt.Errorf("%s %s exited with %d, expected %v:\n%s",
			filepath.Base(w.CLI.Path), strings.Join(args, " "), result.ExitCode, codes, result)
	}
	return result, err
}

// Init installs the providers.
func (w *Workspace) Init(ctx context.Context) error {
	_, err := w.Expect(ctx, []int{0}, "init")
	return err
}

// Plan plans. The exit code is 0 when nothing would change and 2 when something would; a failed plan is an error.
func (w *Workspace) Plan(ctx context.Context, args ...string) (Result, error) {
	return w.Expect(ctx, []int{0, 2}, append([]string{"plan", "-detailed-exitcode"}, args...)...)
}

// Apply applies without asking. A failed apply is an error.
func (w *Workspace) Apply(ctx context.Context, args ...string) (Result, error) {
	return w.Expect(ctx, []int{0}, append([]string{"apply", "-auto-approve"}, args...)...)
}

// Decode runs a command that prints JSON, such as "show -json", and decodes it into the value.
func (w *Workspace) Decode(ctx context.Context, into any, args ...string) error {
	result, err := w.Expect(ctx, []int{0}, args...)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(result.Stdout), into)
}

// Output decodes one output of the state into the value.
func (w *Workspace) Output(ctx context.Context, name string, into any) error {
	return w.Decode(ctx, into, "output", "-json", name)
}
