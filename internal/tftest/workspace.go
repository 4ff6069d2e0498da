package tftest

import (
	"os"
	"path/filepath"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"terraform-provider-payhook/internal/tftest/tfrun"
)

// Workspace is a [tfrun.Workspace] in a temporary folder. Its methods fail the
// test instead of returning errors. CLI, Dir, Env, Setenv, Unsetenv and Command are the embedded one's.
type Workspace struct {
	*tfrun.Workspace
	tb testing.TB
}

// New returns an initialised workspace whose main.tf is the config. A
// versions.tf beside it requires the payhook provider and the extra ones, each under its type's name.
func New(tb testing.TB, config string, extra ...tfrun.Provider) *Workspace {
	tb.Helper()
	w := Empty(tb, extra...)
	w.Write("versions.tf", tfrun.Requirements(extra...))
	w.Write("main.tf", config)
	w.Init()
	return w
}

// Empty returns a workspace with no files, whose mirror holds the payhook provider and the extra ones.
func Empty(tb testing.TB, extra ...tfrun.Provider) *Workspace {
	tb.Helper()
	w, err := tfrun.NewWorkspace(CLI(tb), tb.TempDir(), append([]tfrun.Provider{Provider(tb)}, extra...)...)
	check(tb, err)
	return &Workspace{Workspace: w, tb: tb}
}

// Connect points the provider at a gateway, through the environment.
func (w *Workspace) Connect(url, token string) {
	w.Setenv("PAYHOOK_URL", url)
	w.Setenv("PAYHOOK_TOKEN", token)
}

// Write creates or replaces a file of the configuration.
func (w *Workspace) Write(name, content string) {
	w.tb.Helper()
	check(w.tb, w.Workspace.Write(name, content))
}

// Read returns a file of the workspace, such as terraform.tfstate.
func (w *Workspace) Read(name string) string {
	w.tb.Helper()
	content, err := os.ReadFile(filepath.Join(w.Dir, name))
	check(w.tb, err)
	return string(content)
}

// Copy adds the .tf files of a folder named from the top of the checkout.
func (w *Workspace) Copy(dir string) {
	w.tb.Helper()
	check(w.tb, w.Workspace.Copy(filepath.Join(Root(w.tb), dir)))
}

// Run runs the CLI, and accepts any exit code.
func (w *Workspace) Run(args ...string) tfrun.Result {
	w.tb.Helper()
	return w.must(w.Workspace.Run(w.tb.Context(), args...))
}

// Expect runs the CLI, and requires the exit code.
func (w *Workspace) Expect(code int, args ...string) tfrun.Result {
	w.tb.Helper()
	return w.must(w.Workspace.Expect(w.tb.Context(), []int{code}, args...))
}

// Init installs the providers.
func (w *Workspace) Init() {
	w.tb.Helper()
	check(w.tb, w.Workspace.Init(w.tb.Context()))
}

// Plan plans, and requires the detailed exit code: 0 for no change, 1 for an error, 2 for changes.
func (w *Workspace) Plan(code int, args ...string) tfrun.Result {
	w.tb.Helper()
	return w.Expect(code, append([]string{"plan", "-detailed-exitcode"}, args...)...)
}

// Apply applies without asking, and requires success.
func (w *Workspace) Apply(args ...string) tfrun.Result {
	w.tb.Helper()
	return w.must(w.Workspace.Apply(w.tb.Context(), args...))
}

// Output decodes one output of the state into the value.
func (w *Workspace) Output(name string, into any) {
	w.tb.Helper()
	check(w.tb, w.Workspace.Output(w.tb.Context(), name, into))
}

// Text returns an output that is a string, number or bool.
func (w *Workspace) Text(name string) string {
	w.tb.Helper()
	return w.Expect(0, "output", "-raw", name).Stdout
}

// State returns the current state.
func (w *Workspace) State() *tfjson.State {
	w.tb.Helper()
	var state tfjson.State
	check(w.tb, w.Decode(w.tb.Context(), &state, "show", "-json"))
	return &state
}

// SavedPlan returns the plan that -out wrote to the file.
func (w *Workspace) SavedPlan(file string) *tfjson.Plan {
	w.tb.Helper()
	var plan tfjson.Plan
	check(w.tb, w.Decode(w.tb.Context(), &plan, "show", "-json", file))
	return &plan
}

func (w *Workspace) must(result tfrun.Result, err error) tfrun.Result {
	w.tb.Helper()
	check(w.tb, err)
	return result
}
