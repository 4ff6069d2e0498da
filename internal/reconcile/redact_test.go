package reconcile

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRedactKeepsTheRestOfTheText(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		`Get https://pay.example.com/x?token=abc failed`:     `Get https://pay.example.com/x?… failed`,
		`"pay.example.com/x?a=b c=d" has no scheme`:          `"pay.example.com/x?…" has no scheme`,
		`dial https://ci:hunter2@pay.example.com/x`:          `dial https://…@pay.example.com/x`,
		`refused whsec_c2VjcmV0+/c2VjcmV0==.`:                `refused whsec_….`,
		`e["https://pay.example.com/x?k=1"].url`:             `e["https://pay.example.com/x?…"].url`,
		`Did you mean "url"? Ask ops@example.com, or "who"?`: `Did you mean "url"? Ask ops@example.com, or "who"?`,
	} {
		if got := redact(text); got != want {
			t.Errorf("redact(%s) = %s, want %s", text, got, want)
		}
	}
}

func TestRedactLeavesNoURLParameter(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		url := "https://pay.example.com" + rapid.StringMatching(`(/[a-z%.]{0,5}){0,2}`).Draw(t, "path") +
			"?" + rapid.StringMatching(`[a-z=&?/:@%'()\\-]{0,12}`).Draw(t, "query") + "SECRET"
		text := fmt.Sprintf(rapid.SampledFrom([]string{"%s", "Post %q: EOF", "at %s, then", "a\n%s\nb", `"x" is %q`}).Draw(t, "format"), url)
		if got := redact(text); strings.Contains(got, "SECRET") || !strings.Contains(got, "pay.example.com") {
			t.Fatalf("redact(%s) = %s", text, got)
		}
	})
}
