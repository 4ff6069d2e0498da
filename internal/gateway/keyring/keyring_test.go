package keyring_test

import (
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"terraform-provider-payhook/internal/gateway/keyring"
	"terraform-provider-payhook/internal/platform"
)

// The model is one time for each key: when it ends, or zero for the current one.
func TestEachKeyLivesExactlyItsOwnWindow(t *testing.T) {
	t.Parallel()
	random, now := rand.New(rand.NewPCG(5, 6)), time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
	keys := make([]platform.Key, 50)
	for i := range keys {
		keys[i] = platform.Bank.NewKey()
	}
	var ring keyring.Ring
	var current platform.Key
	ends, refused := map[platform.Key]time.Time{}, 0
	for range 5000 {
		now = now.Add(time.Duration(random.IntN(3)) * 10 * time.Minute)
		before := ring
		if random.IntN(80) == 0 {
			ring, _ = ring.Revoke(now)
			ends = map[platform.Key]time.Time{current: {}}
			delete(ends, platform.Key{})
		} else {
			key, overlap := keys[random.IntN(len(keys))], time.Duration(random.IntN(8))*time.Hour
			var err error
			switch ring, err = ring.Rotate(key, now, overlap, 0); {
			case errors.Is(err, keyring.ErrTooManyKeys):
				refused++
			case key != current:
				if !current.IsZero() {
					ends[current] = now.Add(overlap)
				}
				current, ends[key] = key, time.Time{}
			}
		}
		if rotated := !before.IsCurrent(current) && !current.IsZero(); rotated != (ring.Version() > before.Version()) {
			t.Fatalf("version %d after %d, rotated: %v", ring.Version(), before.Version(), rotated)
		}
		checkLive(t, ring, now, ends)
	}
	if refused == 0 {
		t.Error("the limit on live keys was never reached")
	}
}

func checkLive(t *testing.T, ring keyring.Ring, now time.Time, ends map[platform.Key]time.Time) {
	t.Helper()
	live, want := ring.Live(now), 0
	for _, end := range ends {
		if end.IsZero() || end.After(now) {
			want++
		}
	}
	if len(live) != want || want > keyring.MaxLive {
		t.Fatalf("%d keys are live, want %d", len(live), want)
	}
	for _, e := range live {
		if end, known := ends[e.Key]; !known || !end.Equal(e.ExpiresAt) || end.After(ring.PreviousExpiresAt) {
			t.Fatalf("version %d ends at %v, want %v, within %v", e.Version, e.ExpiresAt, end, ring.PreviousExpiresAt)
		}
	}
}

func TestAVersionRisesAboveItsFloor(t *testing.T) {
	t.Parallel()
	now := time.Unix(1_800_000_000, 0)
	ring, err := keyring.Ring{}.Rotate(platform.Bank.NewKey(), now, 0, now.Unix()+5)
	if err != nil || ring.Version() != now.Unix()+6 {
		t.Errorf("got version %d, %v", ring.Version(), err)
	}
}
