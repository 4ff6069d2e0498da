package main

import (
	"os"
	"strings"
	"testing"

	"terraform-provider-payhook/internal/tftest"
)

func TestDemoTellsItsStoryAndLeavesNothing(t *testing.T) {
	tftest.Provider(t)
	tftest.Payhook(t)
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)

	var out strings.Builder
	if err := run(t.Context(), &narrator{out: &out}); err != nil {
		t.Fatalf("%v\n%s", err, out.String())
	}
	for _, text := range []string{"Error: Invalid webhook URL", "use port 443", "Failed bank messages: 2", "No changes.", "All 5 payments"} {
		if !strings.Contains(out.String(), text) {
			t.Errorf("the output lacks %q:\n%s", text, out.String())
		}
	}
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}
