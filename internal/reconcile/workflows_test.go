package reconcile_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/tftest"
)

const examples = "examples/github-actions"

// workflow is what running the commands of a GitHub Actions workflow needs of it.
type workflow struct {
	Defaults struct {
		Run struct {
			WorkingDirectory string `yaml:"working-directory"`
		}
	}
	Jobs map[string]struct {
		Env   map[string]string
		Steps []struct {
			Name, Run, If string
			Env           map[string]string
		}
	}
}

// repository is a site whose configuration is the example's, laid out as a runner would have it.
type repository struct {
	*site
	checkout string
	// settings holds the value of each expression that a job's env may use.
	settings map[string]string
	// deployed is the file to which the example hands the receiver's secret.
	deployed string
}

func newRepository(t *testing.T) *repository {
	t.Helper()
	for _, program := range []string{"bash", "jq"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("the workflows need %s, as GitHub's runners have it", program)
		}
	}
	s := newSite(t)
	r := &repository{site: s, checkout: t.TempDir(), deployed: filepath.Join(t.TempDir(), "secret"), settings: map[string]string{
		"${{ vars.PAYHOOK_URL }}":            s.URL,
		"${{ secrets.PAYHOOK_READ_TOKEN }}":  s.NewToken("ci-read", api.ScopeRead),
		"${{ secrets.PAYHOOK_ADMIN_TOKEN }}": s.NewToken("ci-admin", api.ScopeAdmin),
	}}
	s.tf = tftest.Empty(t)
	s.tf.Copy(examples + "/infra")
	r.configure(s.receiver.URL)
	s.setUp(s.tf)
	s.tf.Unsetenv("PAYHOOK_URL")
	s.tf.Unsetenv("PAYHOOK_TOKEN")

	bin := t.TempDir()
	must(t, os.Symlink(s.tf.CLI.Path, filepath.Join(bin, "terraform")))
	must(t, os.Symlink(tftest.Payhook(t), filepath.Join(bin, "payhook")))
	must(t, os.Symlink(s.tf.Dir, filepath.Join(r.checkout, "infra")))
	s.tf.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	s.tf.Setenv("PAYHOOK_TERRAFORM", "terraform")
	return r
}

func (r *repository) configure(url string) {
	r.tf.Write("terraform.tfvars", fmt.Sprintf("orders_url = %q\ndeploy_secret = %q\n", url, `printf %s "$WEBHOOK_SECRET" > '`+r.deployed+`'`))
}

// jobResult is what a job left for people to read.
type jobResult struct{ log, summary, comment string }

// runJob runs the commands of a workflow's job, in a folder that has not been
// initialised. It leaves out only the steps that call GitHub.
func (r *repository) runJob(file string, wantSuccess bool) jobResult {
	t := r.t
	t.Helper()
	content, err := os.ReadFile(filepath.Join(tftest.Root(t), examples, file))
	must(t, err)
	var w workflow
	must(t, yaml.Unmarshal(content, &w))
	must(t, os.RemoveAll(filepath.Join(r.tf.Dir, ".terraform")))

	temp, log, succeeded := t.TempDir(), "", true
	for _, job := range w.Jobs {
		env := append(slices.Clone(r.tf.Env), "RUNNER_TEMP="+temp, "GITHUB_STEP_SUMMARY="+filepath.Join(temp, "summary"))
		for name, expression := range job.Env {
			env = append(env, name+"="+r.settings[expression])
		}
		for _, step := range job.Steps {
			if step.Run == "" || step.Env["GH_TOKEN"] != "" || !succeeded && step.If == "" {
				continue
			}
			cmd := exec.CommandContext(t.Context(), "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
			cmd.Dir, cmd.Env = filepath.Join(r.checkout, w.Defaults.Run.WorkingDirectory), env
			out, err := cmd.CombinedOutput()
			log, succeeded = fmt.Sprintf("%s# %s\n%s", log, step.Name, out), succeeded && err == nil
		}
	}
	if succeeded != wantSuccess {
		t.Fatalf("%s succeeded: %t, want %t:\n%s", file, succeeded, wantSuccess, log)
	}
	if plans, _ := filepath.Glob(filepath.Join(temp, "*.tfplan")); len(plans) > 0 {
		t.Errorf("%s left %v", file, plans)
	}
	// A job need not write either.
	summary, _ := os.ReadFile(filepath.Join(temp, "summary"))
	comment, _ := os.ReadFile(filepath.Join(temp, "report.md"))
	return jobResult{log, string(summary), string(comment)}
}

func TestPlanWorkflowShowsAChangeAndFailsOnARefusedURL(t *testing.T) {
	r := newRepository(t)
	r.configure("https://pay.example.com/v2")
	wantText(t, r.runJob("payhook-plan.yml", true).comment, "Changes not yet applied", "should be `https://pay.example.com/v2`")
	r.wantURL("shop/orders", r.receiver.URL)

	r.configure("https://pay.example.com:8080/v2")
	wantText(t, r.runJob("payhook-plan.yml", false).comment, "8443")
}

func TestDriftWorkflowFailsOnDrift(t *testing.T) {
	r := newRepository(t)
	wantText(t, r.runJob("payhook-drift.yml", true).summary, "nothing to put right")
	r.redirect("shop/orders")
	wantText(t, r.runJob("payhook-drift.yml", false).summary, "### Drift", "changed by `alice`")
}

func TestRotationWorkflowRotatesWhatIsDueAndNothingElse(t *testing.T) {
	r := newRepository(t)
	id := r.endpoint("shop/orders").ID
	first, writes := r.Secret(id), r.writes()
	r.runJob("payhook-rotate.yml", true)
	if r.writes() != writes {
		t.Error("a run with nothing due changed the gateway")
	}

	r.Advance(31 * 24 * time.Hour)
	r.tamper("shop/orders", api.EndpointChange{Enabled: new(false)})
	wantText(t, r.runJob("payhook-rotate.yml", false).log, "Nothing was rotated")
	if r.endpoint("shop/orders").Enabled || r.Secret(id) != first {
		t.Fatal("a refused run switched the endpoint on or rotated its secret")
	}

	r.tamper("shop/orders", api.EndpointChange{Enabled: new(true)})
	log := r.runJob("payhook-rotate.yml", true).log
	deployed, err := os.ReadFile(r.deployed)
	must(t, err)
	if second := r.Secret(id); second == first || string(deployed) != second || strings.Contains(log, second) {
		t.Errorf("want a new secret that reaches the receiver and not the log:\n%s", log)
	}
	r.runJob("payhook-drift.yml", true)
}
