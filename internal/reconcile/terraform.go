package reconcile

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"
	tfjson "github.com/hashicorp/terraform-json"
)

// root is one root module, with the Terraform or OpenTofu that runs it.
type root struct {
	dir         string // as the user wrote it
	program     string // the CLI's name, for messages
	tf          *tfexec.Terraform
	varFiles    []string // absolute
	lockTimeout string
}

func newRoot(dir string, config Config) (*root, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%q is not a folder: give --dir the folder where you run terraform apply", dir)
	}
	path, err := findProgram(config.Terraform, dir)
	if err != nil {
		return nil, err
	}
	r := &root{dir: dir, program: filepath.Base(path), lockTimeout: config.LockTimeout.String()}
	for _, name := range config.VarFiles {
		file, err := filepath.Abs(name)
		if err == nil {
			_, err = os.Stat(file)
		}
		if err != nil {
			return nil, fmt.Errorf("--var-file takes a path from the current folder, not from --dir: %w", err)
		}
		r.varFiles = append(r.varFiles, file)
	}
	r.tf, err = tfexec.NewTerraform(dir, path)
	return r, err
}

// findProgram returns the absolute path of the named CLI. Without a name it
// takes the one that initialised the folder, since each CLI stamps the state
// that it writes and they look for providers in different registries.
func findProgram(name, dir string) (string, error) {
	names := []string{"terraform", "tofu"}
	if name != "" {
		names = []string{name}
	} else if lock, err := os.ReadFile(filepath.Join(dir, ".terraform.lock.hcl")); err == nil && bytes.Contains(lock, []byte(`"tofu init"`)) {
		names = []string{"tofu", "terraform"}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", fmt.Errorf("found no program named %s: install Terraform or OpenTofu, or give its path with --terraform", strings.Join(names, " or "))
}

// checkWorkspace guards against planning the wrong state: terraform-exec drops
// TF_WORKSPACE, so only the workspace selected in the folder counts.
func (r *root) checkWorkspace(ctx context.Context) error {
	wanted := os.Getenv("TF_WORKSPACE")
	if wanted == "" {
		return nil
	}
	selected, err := r.tf.WorkspaceShow(ctx)
	if err != nil {
		return r.failure("workspace show", err, nil)
	}
	if selected != wanted {
		return fmt.Errorf("TF_WORKSPACE is %q, but reconcile uses the workspace selected in %s, which is %q: unset the variable and run \"%s workspace select %s\" there",
			wanted, r.dir, selected, r.program, wanted)
	}
	return nil
}

// withPlan saves a plan of the targets, or of everything when there are none,
// and calls use with it. The file, which holds the whole state, is in a private
// folder and is gone when withPlan returns.
func (r *root) withPlan(ctx context.Context, targets []string, use func(*plan) error) (err error) {
	folder, err := os.MkdirTemp("", "payhook-reconcile-")
	if err != nil {
		return fmt.Errorf("making a folder for the plan: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	file, err := filepath.Abs(filepath.Join(folder, "plan"))
	if err != nil {
		return err
	}

	options := []tfexec.PlanOption{tfexec.Out(file), tfexec.LockTimeout(r.lockTimeout)}
	for _, name := range r.varFiles {
		options = append(options, tfexec.VarFile(name))
	}
	for _, target := range targets {
		options = append(options, tfexec.Target(target))
	}
	var log errorLog
	_, err = r.tf.PlanJSON(ctx, &log, options...)
	r.tf.SetStdout(nil)
	if err != nil {
		return r.failure("plan", err, log)
	}
	shown, err := r.tf.ShowPlanFile(ctx, file, tfexec.JSONNumber(true))
	if err != nil {
		return r.failure("show", err, nil)
	}
	return use(readPlan(file, shown))
}

// apply carries out a saved plan. A plan does not hold its ephemeral
// variables, so the variable files are given again.
func (r *root) apply(ctx context.Context, p *plan) error {
	options := []tfexec.ApplyOption{tfexec.DirOrPlan(p.file), tfexec.LockTimeout(r.lockTimeout)}
	for _, name := range r.varFiles {
		options = append(options, tfexec.VarFile(name))
	}
	var log errorLog
	err := r.tf.ApplyJSON(ctx, &log, options...)
	r.tf.SetStdout(nil)
	if err != nil {
		return r.failure("apply", err, log)
	}
	return nil
}

// maxDiagnostics is how many of a command's errors are shown. A gateway that
// stops during a plan causes one for every resource.
const maxDiagnostics = 5

func (r *root) failure(command string, err error, log errorLog) error {
	if len(log) > maxDiagnostics {
		log = append(log[:maxDiagnostics], fmt.Sprintf("And %d more.", len(log)-maxDiagnostics))
	}
	if len(log) > 0 {
		return fmt.Errorf("%s %s failed in %s:\n%s", r.program, command, r.dir, strings.Join(log, "\n\n"))
	}
	return fmt.Errorf("%s %s failed in %s: %w", r.program, command, r.dir, err)
}

// errorLog collects the errors of a command's machine-readable log. Unlike the
// CLI's text for people, they quote neither source lines nor values, either of
// which may be a secret.
type errorLog []string

// Write takes one line of the log, which is how terraform-exec hands it over.
func (l *errorLog) Write(line []byte) (int, error) {
	if !bytes.Contains(line, []byte(`"diagnostic"`)) {
		return len(line), nil
	}
	var entry struct {
		Diagnostic tfjson.Diagnostic `json:"diagnostic"`
	}
	if json.Unmarshal(line, &entry) == nil && entry.Diagnostic.Severity == tfjson.DiagnosticSeverityError {
		d := entry.Diagnostic
		text := d.Summary
		if d.Range != nil {
			text += fmt.Sprintf(" (%s line %d)", d.Range.Filename, d.Range.Start.Line)
		}
		*l = append(*l, strings.TrimSpace(text+"\n"+d.Detail))
	}
	return len(line), nil
}
