package tfrun_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"terraform-provider-payhook/internal/tftest"
	"terraform-provider-payhook/internal/tftest/tfrun"
)

// onPath makes PATH hold only programs that print the given version lines.
func onPath(t *testing.T, programs map[string]string) {
	t.Helper()
	dir := t.TempDir()
	for name, line := range programs {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\necho '"+line+"'\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir)
	t.Setenv(tfrun.CLIVariable, "")
}

func TestWorkspaceRunsTheRealCLI(t *testing.T) {
	t.Setenv("TF_VAR_word", "the user's own")
	ctx := t.Context()
	w, err := tfrun.NewWorkspace(tftest.CLI(t), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	config := `
variable "word" { default = "default" }
resource "terraform_data" "x" { input = var.word }
output "word" { value = terraform_data.x.output }`
	if err := errors.Join(w.Write("main.tf", config), w.Init(ctx)); err != nil {
		t.Fatal(err)
	}
	if plan, err := w.Plan(ctx); err != nil || plan.ExitCode != 2 || !plan.Says("1 to add,\n 0 to change") {
		t.Fatalf("first plan: %v, %+v", err, plan)
	}
	if _, err := w.Apply(ctx); err != nil {
		t.Fatal(err)
	}
	if plan, err := w.Plan(ctx); err != nil || plan.ExitCode != 0 {
		t.Fatalf("second plan: %v, %+v", err, plan)
	}
	var word string
	if err := w.Output(ctx, "word", &word); err != nil || word != "default" {
		t.Fatalf("output = %q, %v; want the default, untouched by the caller's environment", word, err)
	}
	if list, err := w.Expect(ctx, []int{0}, "state", "list"); err != nil || list.Stdout != "terraform_data.x\n" {
		t.Fatalf("state list: %v, %+v", err, list)
	}
	if _, err := w.Plan(ctx, "-var=missing=1"); err == nil || !strings.Contains(err.Error(), "undeclared variable") {
		t.Fatalf("a failed plan gave %v", err)
	}
}

func TestFindCLIPassesOverAnOldTerraform(t *testing.T) {
	onPath(t, map[string]string{"terraform": "Terraform v1.5.7", "tofu": "OpenTofu v1.14.0"})
	cli, err := tfrun.FindCLI(t.Context())
	if err != nil || cli.String() != "OpenTofu 1.14.0" || cli.HasActions() {
		t.Fatalf("got %+v, %v; want OpenTofu, without actions", cli, err)
	}
}

func TestFindCLIRefusesAnOldChoice(t *testing.T) {
	onPath(t, map[string]string{"old": "Terraform v1.10.5", "terraform": "Terraform v1.15.5"})
	t.Setenv(tfrun.CLIVariable, "old")
	if _, err := tfrun.FindCLI(t.Context()); err == nil || !strings.Contains(err.Error(), "1.10.5, and Payhook needs 1.11") {
		t.Fatalf("got %v", err)
	}
}

func TestCleanEnvironHidesTheUsersGateway(t *testing.T) {
	t.Setenv("PAYHOOK_URL", "https://gateway.example.com")
	if slices.Contains(tfrun.CleanEnviron(), "PAYHOOK_URL=https://gateway.example.com") {
		t.Fatal("PAYHOOK_URL is passed on")
	}
}
