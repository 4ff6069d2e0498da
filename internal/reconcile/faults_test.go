package reconcile_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/tftest"
)

// lockState holds the state's lock with an apply that waits for approval.
func (s *site) lockState() (release func()) {
	s.t.Helper()
	cmd := s.tf.Command(s.t.Context(), "apply", "-input=true", "-lock-timeout=5m", "-replace=payhook_bank_endpoint.orders")
	cmd.Env = append(cmd.Env, "TF_INPUT=1")
	answer, err := cmd.StdinPipe()
	must(s.t, err)
	apply := start(s.t, cmd)
	apply.await("Enter a value")
	return func() {
		_, err := answer.Write([]byte("no\n"))
		must(s.t, err)
		apply.wait(1)
	}
}

func TestLockedStateIsAnErrorOnceAndSurvivedUnderWatch(t *testing.T) {
	s := newSite(t)
	s.apply(shopSource + endpoint("orders", s.receiver.URL))
	s.redirect("shop/orders")
	const locked = "Error acquiring the state lock"
	release := s.lockState()
	wantText(t, s.run(1, "--apply").Stderr, locked)

	passes := s.countReplies(func(resp *http.Response) bool { return resp.Request.URL.Path == "/v1/info" })
	watch := s.start("--apply", "--watch", "1s")
	gatewaytest.Eventually(t, "three passes", func() bool { return passes.Load() >= 3 })
	s.wantURL("shop/orders", elsewhere)
	release()
	watch.await("Repaired")
	if stderr := watch.stop().Stderr; strings.Count(stderr, locked) != 1 {
		t.Errorf("want the error once, got:\n%s", stderr)
	}
	s.wantURL("shop/orders", s.receiver.URL)
	s.wantNoPlanFile()
}

func TestStoppedGatewayIsAnErrorOnceAndSurvivedUnderWatch(t *testing.T) {
	s := newSite(t)
	s.apply(shopSource + endpoint("orders", s.receiver.URL))
	s.redirect("shop/orders")
	s.Stop()
	once := s.run(1).Stderr
	watch := s.start("--apply", "--watch", "1s")
	wantText(t, once, s.URL)
	watch.await(once)
	s.run(1) // This takes as long as the watch's second pass.

	s.Restart()
	watch.await("Repaired")
	if stderr := watch.stop().Stderr; stderr != once {
		t.Errorf("want the error once, got:\n%s", stderr)
	}
	s.wantURL("shop/orders", s.receiver.URL)
}

func TestInterruptLeavesNoPlanFile(t *testing.T) {
	s := newSite(t)
	s.apply(shopSource + endpoint("orders", s.receiver.URL))
	defer s.lockState()()

	pass := s.start("--lock-timeout", "10m")
	gatewaytest.Eventually(t, "the plan's folder", func() bool {
		folders, err := filepath.Glob(filepath.Join(s.temp, "payhook-reconcile-*"))
		return err == nil && len(folders) > 0
	})
	must(t, pass.cmd.Process.Signal(os.Interrupt))
	pass.wait(130)
	s.wantNoPlanFile()
}

func TestMistakesAreNamedWithTheirRemedy(t *testing.T) {
	s := newSite(t)
	s.apply(shopSource + endpoint("orders", s.receiver.URL))
	uninitialised := t.TempDir()
	must(t, os.WriteFile(filepath.Join(uninitialised, "main.tf"), []byte(s.tf.Read("versions.tf")+shopSource), 0o600))

	for want, args := range map[string][]string{
		`"nowhere" is not a folder`:         {"--dir", "nowhere"},
		"choose from text, json, markdown":  {"--format", "yaml"},
		`"5" is not a duration`:             {"--watch", "5"},
		"give 1s or more":                   {"--watch", "0s"},
		"no program named terrafrom":        {"--terraform", "terrafrom"},
		"--var-file takes a path":           {"--var-file", "missing.tfvars"},
		" init":                             {"--dir", uninitialised},
		"has no Payhook source or endpoint": {"--dir", tftest.New(t, `resource "terraform_data" "app" {}`).Dir},
	} {
		wantText(t, s.run(1, args...).Stderr, want)
	}

	s.tf.Setenv("TF_WORKSPACE", "live")
	wantText(t, s.run(1).Stderr, "workspace select live")
	s.tf.Setenv("TF_WORKSPACE", "default")
	s.run(0)

	s.tf.Write("provider.tf", "provider \"payhook\" {\n url = \""+s.URL+"\"\n token = \""+s.Token+"\"\n}")
	staging := gatewaytest.New(t)
	s.tf.Connect(staging.URL, staging.Token)
	wantText(t, s.run(1).Stderr, "is not on the gateway that reconcile was given")
}

func TestConnectionFlagsReachTheProvider(t *testing.T) {
	s := newSite(t)
	s.apply(shopSource)
	s.tf.Write("token", s.Token+"\r\n")
	s.tf.Unsetenv("PAYHOOK_URL")
	s.tf.Unsetenv("PAYHOOK_TOKEN")
	wantText(t, s.run(0, "--url", s.URL+"/v1", "--token-file", filepath.Join(s.tf.Dir, "token"), "--json").Stdout, `"status":"clean"`)
}

func TestTheCLIThatInitialisedTheFolderIsChosen(t *testing.T) {
	s := newSite(t)
	s.apply(shopSource)
	// Under the other CLI's name is a program that would fail.
	bin, names := t.TempDir(), []string{"terraform", "tofu"}
	if s.tf.CLI.Kind == "OpenTofu" {
		names = []string{"tofu", "terraform"}
	}
	must(t, os.Symlink(s.tf.CLI.Path, filepath.Join(bin, names[0])))
	must(t, os.Symlink(tftest.Payhook(t), filepath.Join(bin, names[1])))
	s.tf.Setenv("PATH", bin)
	s.tf.Setenv("PAYHOOK_TERRAFORM", "")
	s.run(0)
}
