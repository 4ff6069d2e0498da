//go:build dist

package release

import (
	"archive/zip"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/system/rig"
	"terraform-provider-payhook/internal/tftest"
	"terraform-provider-payhook/internal/tftest/tfrun"
)

const (
	project     = "terraform-provider-payhook"
	thisMachine = runtime.GOOS + "_" + runtime.GOARCH
)

// dist is the folder that "make dist" wrote.
type dist struct {
	dir     string
	Version string `json:"version"`
}

func openDist(t *testing.T) dist {
	t.Helper()
	d := dist{dir: filepath.Join(tftest.Root(t), "dist")}
	check(t, json.Unmarshal(read(t, filepath.Join(d.dir, "metadata.json")), &d))
	return d
}

// file is the path of a released file, such as payhook_0.1.0_linux_amd64.zip.
func (d dist) file(program, suffix string) string {
	return filepath.Join(d.dir, program+"_"+d.Version+"_"+suffix)
}

func TestArchivesHaveTheRegistrysLayout(t *testing.T) {
	d := openDist(t)
	sums := string(read(t, d.file(project, "SHA256SUMS")))
	listed := func(name string, content []byte) {
		if line := fmt.Sprintf("%x  %s\n", sha256.Sum256(content), filepath.Base(name)); !strings.Contains(sums, line) {
			t.Errorf("SHA256SUMS lacks %q", line)
		}
	}
	listed(d.file(project, "manifest.json"), read(t, filepath.Join(tftest.Root(t), "terraform-registry-manifest.json")))

	for program, binary := range map[string]string{project: project + "_v" + d.Version, "payhook": "payhook"} {
		archives, err := filepath.Glob(d.file(program, "*_*.zip"))
		if err != nil || len(archives) == 0 {
			t.Fatalf("found no archive of %s: %v", program, err)
		}
		for _, name := range archives {
			listed(name, read(t, name))
			if strings.Contains(filepath.Base(name), "_windows_") {
				unzip(t, name, binary+".exe")
			} else {
				unzip(t, name, binary)
			}
		}
	}
}

func TestInstalledFromArchives(t *testing.T) {
	d, home := openDist(t), t.TempDir()
	archive := d.file(project, thisMachine+".zip")
	plugins := filepath.Join(home, ".terraform.d", "plugins", tfrun.Address)
	check(t, os.MkdirAll(plugins, 0o750))
	check(t, os.WriteFile(filepath.Join(plugins, filepath.Base(archive)), read(t, archive), 0o600))
	payhook := filepath.Join(home, "payhook")
	check(t, os.WriteFile(payhook, unzip(t, d.file("payhook", thisMachine+".zip"), "payhook"), 0o700))

	applyQuickstart(t, home, payhook, d.Version)
}

func TestInstalledFromAClone(t *testing.T) {
	home := t.TempDir()
	clone := filepath.Join(home, "clone")
	run(t, "git", "clone", "--quiet", "file://"+tftest.Root(t), clone)
	run(t, "make", "-C", clone, "install", "VERSION=9.8.7", "HOME="+home, "BINDIR="+filepath.Join(home, "bin"),
		// Go's own files stay in the real home folder.
		"GOENV="+run(t, "go", "env", "GOENV"), "GOCACHE="+run(t, "go", "env", "GOCACHE"), "GOMODCACHE="+run(t, "go", "env", "GOMODCACHE"))
	check(t, os.RemoveAll(clone))

	applyQuickstart(t, home, filepath.Join(home, "bin", "payhook"), "9.8.7")
}

// applyQuickstart runs the example as a user with this home folder and no CLI configuration would.
func applyQuickstart(t *testing.T, home, payhook, version string) {
	t.Helper()
	ctx := t.Context()
	config := rig.Config{Binary: payhook, Dir: t.TempDir(), Token: api.Secret(rand.Text() + rand.Text())}
	gateway, err := config.Serve(ctx)
	check(t, err)
	defer gateway.Kill()
	if info, err := gateway.API.Info(ctx); err != nil || info.Release != version {
		t.Errorf("the gateway is release %q, %v; want %s", info.Release, err, version)
	}

	w := &tfrun.Workspace{CLI: tftest.CLI(t), Dir: t.TempDir(), Env: tfrun.CleanEnviron()}
	w.Setenv("HOME", home)
	w.Unsetenv("XDG_CONFIG_HOME")
	w.Setenv("PAYHOOK_URL", gateway.URL)
	w.Setenv("PAYHOOK_TOKEN", string(config.Token))
	for _, p := range platform.All() {
		w.Setenv("TF_VAR_"+p.Name+"_secret", p.NewKey().Text())
		w.Setenv("TF_VAR_"+p.Name+"_url", rig.SinkURL(p.Name))
	}
	check(t, w.Copy(filepath.Join(tftest.Root(t), "examples", "quickstart")))
	if result, err := w.Expect(ctx, []int{0}, "init"); err != nil || !result.Says(tfrun.Address+" v"+version) {
		t.Fatalf("init did not install v%s: %v\n%s", version, err, result)
	}
	_, err = w.Apply(ctx)
	check(t, err)
	_, err = w.Expect(ctx, []int{0}, "plan", "-detailed-exitcode")
	check(t, err)

	var names []string
	for e, err := range gateway.API.Endpoints(ctx, api.EndpointQuery{}) {
		check(t, err)
		names = append(names, e.SourceName+"/"+e.Name)
	}
	if slices.Sort(names); !slices.Equal(names, []string{"shop/orders", "store/orders"}) {
		t.Errorf("the gateway has the endpoints %v", names)
	}
}

func unzip(t *testing.T, archive, name string) []byte {
	t.Helper()
	files, err := zip.OpenReader(archive)
	check(t, err)
	defer files.Close()
	content, err := fs.ReadFile(files, name)
	check(t, err)
	return content
}

func run(t *testing.T, name string, args ...string) string {
	t.Helper()
	out, err := rig.Output(exec.CommandContext(t.Context(), name, args...))
	check(t, err)
	return strings.TrimSpace(out)
}

func read(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(name)
	check(t, err)
	return content
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
