package store

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"time"

	"terraform-provider-payhook/internal/api"
)

// An id is its time of creation in Unix milliseconds, followed by sequenceBits
// that start at random each millisecond. So ids sort by time, a rebuilt gateway
// never repeats one, and replicas need not agree on them: should two pick the
// same, the primary key fails one write, which is tried again.
const sequenceBits = 21

// clockJitter is how far the clock may step back without ids falling.
const clockJitter = 50 * time.Millisecond

type idSource struct {
	mu   sync.Mutex
	last int64
}

func (s *idSource) next(now time.Time) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if behind := timeOf(s.last).Sub(now); behind >= 0 && behind <= clockJitter {
		s.last++
	} else {
		s.last = firstID(now) + rand.Int64N(1<<(sequenceBits-1)) //nolint:gosec // spreads ids; guards nothing
	}
	return s.last
}

// firstID is the lowest id made at or after t.
func firstID(t time.Time) int64 {
	return min(max(t.UnixMilli(), 0), math.MaxInt64>>sequenceBits) << sequenceBits
}

// timeOf is when an id was made.
func timeOf(id int64) time.Time { return fromMillis(id >> sequenceBits) }

// Kind is a kind of thing with an id. Its value is the prefix of the id's text.
type Kind string

// The kinds.
const (
	SourceKind   Kind = "src"
	EndpointKind Kind = "ep"
	TokenKind    Kind = "tok"
	EventKind    Kind = "evt"
	batchKind    Kind = "bat"
	auditKind    Kind = "aud"
)

// Format writes an id as /v1 shows it.
func (k Kind) Format(id int64) string { return string(k) + "_" + strconv.FormatInt(id, 36) }

// Parse reads an id of this kind, in any letter case. It returns 0, which
// nothing has, for any other text.
func (k Kind) Parse(text string) int64 {
	digits, ok := strings.CutPrefix(strings.ToLower(strings.TrimSpace(text)), string(k)+"_")
	id, err := strconv.ParseUint(digits, 36, 63)
	if !ok || err != nil {
		return 0
	}
	return int64(id)
}

// Cursor reads a page's cursor, which is an id of this kind. No cursor is 0.
func (k Kind) Cursor(text string) (int64, error) {
	id := k.Parse(text)
	if id == 0 && text != "" {
		return 0, errBadCursor
	}
	return id, nil
}

var errBadCursor error = api.Invalid("cursor", "it is not one that this list gave: pass next_cursor unchanged")

// MessageKey names a message: one event for one endpoint.
type MessageKey struct{ EventID, EndpointID int64 }

const messageKind Kind = "msg"

func (k MessageKey) String() string {
	return messageKind.Format(k.EventID) + "_" + strconv.FormatInt(k.EndpointID, 36)
}

// ParseMessageID reads a message's id. It returns the zero key for any other text.
func ParseMessageID(text string) MessageKey {
	i := strings.LastIndexByte(text, '_')
	if i < 0 {
		return MessageKey{}
	}
	key := MessageKey{messageKind.Parse(text[:i]), EndpointKind.Parse(string(EndpointKind) + text[i:])}
	if key.EventID == 0 || key.EndpointID == 0 {
		return MessageKey{}
	}
	return key
}

func messageCursor(text string) (MessageKey, error) {
	key := ParseMessageID(text)
	if key.EventID == 0 && text != "" {
		return key, errBadCursor
	}
	return key, nil
}

// Paged cuts items, fetched with one to spare, to a page of size.
func Paged[T any](items []T, size int, cursor func(T) string) api.Page[T] {
	if len(items) <= size {
		return api.Page[T]{Items: append([]T{}, items...)}
	}
	return api.Page[T]{Items: items[:size], NextCursor: cursor(items[size-1])}
}
