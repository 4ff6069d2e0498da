package provider

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/types"
	"pgregory.net/rapid"

	"terraform-provider-payhook/internal/api"
)

func TestStateKeepsADurationsSpellingUntilItsMeaningChanges(t *testing.T) {
	t.Parallel()
	units := map[string]time.Duration{"s": time.Second, "m": time.Minute, "H": time.Hour, "d": 24 * time.Hour}
	for seed := range 100 {
		n := rapid.IntRange(0, 3000).Example(seed)
		for unit, length := range units {
			written, meant := types.StringValue(fmt.Sprint(n, " ", unit)), api.Duration(time.Duration(n)*length)
			if got := refreshDuration(written, meant); !got.Equal(written) {
				t.Errorf("%s became %s", written, got)
			}
			if other := meant + api.Duration(time.Second); durationOf(refreshDuration(written, other)) != other {
				t.Errorf("%s hid a change to %s", written, other)
			}
		}
	}
}

func TestStateKeepsATimesSpellingUntilItsMeaningChanges(t *testing.T) {
	t.Parallel()
	for seed := range 200 {
		zone := time.FixedZone("", rapid.IntRange(-12, 14).Example(seed)*3600)
		meant := time.Unix(rapid.Int64Range(1e9, 4e9).Example(seed), 0).In(zone)
		clean := meant.Format(time.RFC3339)
		for _, text := range []string{clean, strings.ToLower(clean), strings.Replace(clean, "T", " ", 1), " " + clean + "\r\n"} {
			written := types.StringValue(text)
			if got := refreshTime(written, meant); !got.Equal(written) {
				t.Errorf("%s became %s", written, got)
			}
			if other := meant.Add(time.Second); !timeOf(refreshTime(written, other)).Equal(other) {
				t.Errorf("%s hid a change to %s", written, other)
			}
			if got := refreshTime(written, time.Time{}); !got.IsNull() {
				t.Errorf("%s hid its removal", written)
			}
		}
	}
}
