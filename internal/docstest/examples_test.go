package docstest

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"terraform-provider-payhook/internal/tftest"
	"terraform-provider-payhook/internal/tftest/tfrun"
)

// filesUnder lists the files under dir whose name has the suffix, named from the top of the checkout.
func filesUnder(t *testing.T, dir, suffix string) []string {
	t.Helper()
	var files []string
	err := fs.WalkDir(os.DirFS(tftest.Root(t)), dir, func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, suffix) {
			files = append(files, name)
		}
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d %s files under %s: %v", len(files), suffix, dir, err)
	}
	return files
}

func read(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(tftest.Root(t), name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// quickstart returns the configuration that the guides build on.
func quickstart(t *testing.T) *config {
	t.Helper()
	c := &config{}
	for _, file := range filesUnder(t, "examples/quickstart", ".tf") {
		c.merge(t, file, read(t, file))
	}
	return c
}

// validate requires the configuration to pass without a warning.
func validate(t *testing.T, w *tftest.Workspace, c *config, args ...string) {
	t.Helper()
	if c.has("action") {
		tftest.NeedActions(t)
	}
	w.Write("main.tf", c.String())
	if result := w.Run(append([]string{"validate"}, args...)...); result.ExitCode != 0 || result.Says("Warning:") {
		t.Fatal(result)
	}
}

// identityExample is an example by itself. Any other is a whole folder.
const identityExample = "import-by-identity.tf"

func TestExamplesAreValid(t *testing.T) {
	examples := map[string][]string{}
	for _, file := range slices.Concat(filesUnder(t, "examples", ".tf"), filesUnder(t, "examples", ".tfquery.hcl")) {
		example := filepath.Dir(file)
		if filepath.Base(file) == identityExample {
			example = file
		}
		examples[example] = append(examples[example], file)
	}
	for example, files := range examples {
		t.Run(example, func(t *testing.T) {
			t.Parallel()
			if cli := tftest.CLI(t); filepath.Base(example) == identityExample && !cli.AtLeast("1.12") {
				t.Skipf("import by identity needs 1.12 or later, and this is %s", cli)
			}
			w, c := tftest.New(t, ""), &config{}
			w.Write("versions.tf", "")
			c.merge(t, "requirements", tfrun.Requirements())
			var args []string
			for _, file := range files {
				if strings.HasSuffix(file, ".tf") {
					c.merge(t, file, read(t, file))
					continue
				}
				tftest.NeedActions(t)
				w.Write(filepath.Base(file), read(t, file))
				args = []string{"-query"}
			}
			validate(t, w, c, args...)
		})
	}
}
