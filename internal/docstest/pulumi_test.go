//go:build pulumi

package docstest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/system/rig"
	"terraform-provider-payhook/internal/tftest"
	"terraform-provider-payhook/internal/tftest/tfrun"
)

// pulumi is the Pulumi that "make test-pulumi" built, in a copy of the example, with its state in a folder.
type pulumi struct {
	t          *testing.T
	tools, dir string
	env        []string
}

func newPulumi(t *testing.T, g *rig.Gateway) *pulumi {
	t.Helper()
	tools, err := tfrun.ToolDir("pulumi")
	check(t, err)
	p := &pulumi{t: t, tools: tools, dir: t.TempDir()}
	check(t, os.WriteFile(filepath.Join(p.dir, "Pulumi.yaml"), []byte(read(t, "examples/pulumi/Pulumi.yaml")), 0o600))
	p.env = append(slices.DeleteFunc(tfrun.CleanEnviron(), func(entry string) bool { return strings.HasPrefix(entry, "PULUMI_") }),
		"PATH="+tools+string(os.PathListSeparator)+os.Getenv("PATH"),
		"PULUMI_HOME="+t.TempDir(), "PULUMI_BACKEND_URL=file://"+t.TempDir(), "PULUMI_CONFIG_PASSPHRASE=throw-away",
		"PULUMI_SKIP_UPDATE_CHECK=true", "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true", "PULUMI_DISABLE_REGISTRY_RESOLVE=true",
		"PAYHOOK_URL="+g.URL, "PAYHOOK_TOKEN="+string(g.Config.Token))

	// Pulumi finds a plugin's program by its name.
	bridge := filepath.Join(t.TempDir(), "pulumi-resource-terraform-provider")
	check(t, os.Symlink(filepath.Join(tools, "dynamic"), bridge))
	p.run("plugin", "install", "resource", "terraform-provider", "0.0.0-dev", "--file", bridge)
	p.run("package", "add", "terraform-provider", tftest.Provider(t).Path)
	p.run("stack", "init", "test")
	return p
}

func (p *pulumi) try(args ...string) (string, error) {
	cmd := exec.CommandContext(p.t.Context(), filepath.Join(p.tools, "pulumi"), append([]string{"--non-interactive"}, args...)...)
	cmd.Dir, cmd.Env = p.dir, p.env
	return rig.Output(cmd)
}

func (p *pulumi) run(args ...string) string {
	p.t.Helper()
	out, err := p.try(args...)
	check(p.t, err)
	return out
}

func TestPulumiGuide(t *testing.T) {
	ctx, site := t.Context(), newSite(t)
	p := newPulumi(t, site.Gateway)
	first, second := platform.Bank.NewKey(), platform.Bank.NewKey()
	url := rig.SinkURL("bank")
	p.run("config", "set", "--secret", "bankSecret", site.keys[platform.Bank].Text())
	p.run("config", "set", "--secret", "handlerSecret", first.Text())

	p.run("config", "set", "bankUrl", "http://pay.example.com/hooks")
	if out, err := p.try("preview"); err == nil || !strings.Contains(out, "Invalid webhook URL") {
		t.Fatalf("a preview took a plain http URL:\n%s", out)
	}

	p.run("config", "set", "bankUrl", url)
	p.run("up", "--yes")
	site.hold(platform.Bank, first)
	site.delivers(platform.Bank)
	p.run("preview", "--refresh", "--expect-no-changes")

	p.run("config", "set", "--secret", "handlerSecret", second.Text())
	p.run("config", "set", "handlerSecretVersion", "2")
	p.run("up", "--yes")
	site.delivers(platform.Bank)
	site.hold(platform.Bank, second)
	site.delivers(platform.Bank)

	state := p.run("stack", "export")
	for _, key := range []platform.Key{site.keys[platform.Bank], first, second} {
		if strings.Contains(state, strings.TrimPrefix(key.Text(), "whsec_")) {
			t.Error("the state holds a secret in the clear")
		}
	}
	if !strings.Contains(p.run("stack", "export", "--show-secrets"), strings.TrimPrefix(second.Text(), "whsec_")) {
		t.Error("the guide says that the state holds the secret, encrypted, and it does not")
	}

	_, err := site.API.UpdateEndpoint(ctx, site.endpoint().ID, api.EndpointChange{URL: new(rig.SinkURL("elsewhere"))})
	check(t, err)
	if out, err := p.try("preview", "--refresh", "--expect-no-changes"); err == nil || !strings.Contains(out, "1 to update") {
		t.Fatalf("a preview missed a changed URL:\n%s", out)
	}
	p.run("refresh", "--yes")
	p.run("up", "--yes")
	if got := site.endpoint().URL; got != url {
		t.Fatalf("after refresh and up the URL is %s", got)
	}

	// The source has had events, so it goes only by force.
	if out, err := p.try("destroy", "--yes"); err == nil || !strings.Contains(out, "force_destroy") {
		t.Fatalf("a source with recent events was not protected:\n%s", out)
	}
	program := filepath.Join(p.dir, "Pulumi.yaml")
	text, err := os.ReadFile(program)
	check(t, err)
	check(t, os.WriteFile(program, []byte(strings.Replace(string(text), "      name: shop\n", "      name: shop\n      forceDestroy: true\n", 1)), 0o600))
	p.run("up", "--yes")
	p.run("destroy", "--yes")
	if page, err := site.API.ListSources(ctx, api.SourceQuery{}); err != nil || len(page.Items) > 0 {
		t.Fatalf("after destroy: %d sources, %v", len(page.Items), err)
	}
}
