package printable_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"terraform-provider-payhook/internal/printable"
)

func TestOrdinaryTextIsKept(t *testing.T) {
	t.Parallel()
	const text = "Đơn hàng \"42\" <b> 💸\n\tsecond line"
	if got := printable.Lines(text); got != text {
		t.Errorf("got %q", got)
	}
}

func FuzzNoControlSurvives(f *testing.F) {
	f.Add("a\x1b[2J\r\n\t\u009b\u202e\u2028\x9b\xffb")
	hidden := func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
	f.Fuzz(func(t *testing.T, text string) {
		if got := printable.Line(text); !utf8.ValidString(got) || strings.ContainsFunc(got, hidden) {
			t.Errorf("%q gives %q", text, got)
		}
		encoded, _ := json.Marshal(text)
		var before, after string
		_ = json.Unmarshal(encoded, &before)
		if safe := printable.JSON(encoded); json.Unmarshal(safe, &after) != nil || after != before || strings.ContainsFunc(string(safe), hidden) {
			t.Errorf("%s gives %s", encoded, safe)
		}
	})
}
