package store

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestIDsRiseWithTheClockAndReadBack(t *testing.T) {
	t.Parallel()
	random, now := rand.New(rand.NewPCG(3, 4)), time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
	var source idSource
	var last int64
	for range 5000 {
		now = now.Add(time.Duration(random.IntN(3)) * time.Millisecond)
		id := source.next(now)
		if id <= last || !timeOf(id).Equal(now) {
			t.Fatalf("%d follows %d, and is from %v at %v", id, last, timeOf(id), now)
		}
		key := MessageKey{id, 1 + random.Int64N(math.MaxInt64)}
		equal(t, "message", ParseMessageID(" "+strings.ToUpper(key.String())+"\n"), key)
		equal(t, "event", EventKind.Parse(EventKind.Format(id)), id)
		equal(t, "as another kind", SourceKind.Parse(EventKind.Format(id)), 0)
		last = id
	}
}

func TestOtherTextIsNoID(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "_", "msg_", "msg_a", "msg_a_", "msg__a", "msg_-1_1", "msg_a_b_c", "evt_a_b", "msg_zzzzzzzzzzzzz_1", "9999999999999999999"} {
		equal(t, text, ParseMessageID(text), MessageKey{})
	}
}
