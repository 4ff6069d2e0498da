package api_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
)

func TestADayIsADayHoweverItIsTyped(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"24h", "1440m", "1d", " 1D\r\n", "24 h", "23h 60m", "86400s", "24h0m0s", "0.5d12h"} {
		if d, err := api.ParseDuration(text); err != nil || d.Std() != 24*time.Hour {
			t.Errorf("%q gave %v, %v", text, d, err)
		}
	}
}

func TestAnUnclearDurationIsRefusedByName(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "24", "1 2h", "1,5h", "-1h", "1M", "1mo", "1y", "9999d", "99999999999999999999h"} {
		if d, err := api.ParseDuration(text); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("%q", text)) {
			t.Errorf("%q gave %v, %v", text, d, err)
		}
	}
}

func TestDurationsReadBack(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(7, 8))
	for range 2000 {
		unit := []time.Duration{time.Millisecond, time.Second, time.Minute, time.Hour}[random.IntN(4)]
		d := api.Duration(time.Duration(random.IntN(5000)) * unit)
		if got, err := api.ParseDuration(d.String()); err != nil || got != d {
			t.Fatalf("%s read back as %s, %v", d, got, err)
		}
	}
}

func TestAChangeTellsUnsetFromNullFromEmpty(t *testing.T) {
	t.Parallel()
	for _, doc := range []string{`{}`, `{"retry_schedule":null}`, `{"retry_schedule":[]}`, `{"retry_schedule":["5s"]}`} {
		var change api.EndpointChange
		if err := json.Unmarshal([]byte(doc), &change); err != nil {
			t.Fatal(err)
		}
		if again, err := json.Marshal(change); err != nil || string(again) != doc {
			t.Errorf("%s became %s, %v", doc, again, err)
		}
	}
}

func TestASecretPrintsAsRedacted(t *testing.T) {
	t.Parallel()
	rotation := api.Rotation{Secret: "hunter2"}
	var out bytes.Buffer
	fmt.Fprintf(&out, "%v %+v %#v %s %q %x", rotation, rotation, rotation, rotation.Secret, rotation.Secret, rotation.Secret)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("rotating", "secret", rotation.Secret)
	if strings.Contains(out.String(), "hunter2") || strings.Count(out.String(), "[redacted]") != 7 {
		t.Error(out.String())
	}
}
