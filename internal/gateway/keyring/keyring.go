// Package keyring holds the rules of secret rotation: which keys are live, for
// how long, and under which version. It does no I/O.
package keyring

import (
	"fmt"
	"slices"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
)

const (
	// MaxLive bounds the signatures in a header and the tries in an attempt.
	MaxLive = 16
	// maxKept bounds the keys that a ring remembers so that it can revoke them.
	maxKept = 2 * MaxLive
)

// ErrTooManyKeys means that a rotation would leave more than MaxLive keys live.
var ErrTooManyKeys = fmt.Errorf(`%d keys are already live: wait for an overlap to end, or rotate with overlap = "0s" to revoke the earlier ones`, MaxLive)

// Entry is one key of a ring.
type Entry struct {
	Key     platform.Key
	Version int64
	// ExpiresAt is zero for the current key.
	ExpiresAt time.Time
}

// Ring is the keys of one source or endpoint. Its methods return changed
// copies. The zero Ring has no key.
type Ring struct {
	// Entries is newest first; the first is the current key.
	Entries           []Entry
	RotatedAt         time.Time
	PreviousExpiresAt time.Time
}

// Version is the current key's version, or 0.
func (r Ring) Version() int64 {
	if len(r.Entries) == 0 {
		return 0
	}
	return r.Entries[0].Version
}

// Info describes the ring without its keys.
func (r Ring) Info() api.SecretInfo {
	return api.SecretInfo{Version: r.Version(), RotatedAt: r.RotatedAt, PreviousExpiresAt: r.PreviousExpiresAt}
}

// IsCurrent reports whether key is the current one.
func (r Ring) IsCurrent(key platform.Key) bool {
	return len(r.Entries) > 0 && r.Entries[0].Key.Equal(key)
}

// Live returns the entries in force at now, newest first. The caller must not change them.
func (r Ring) Live(now time.Time) []Entry {
	if len(r.Entries) == 1 {
		return r.Entries
	}
	return slices.DeleteFunc(slices.Clone(r.Entries), func(e Entry) bool { return e.expired(now) })
}

// Keys returns the keys of entries, in their order.
func Keys(entries []Entry) []platform.Key {
	keys := make([]platform.Key, len(entries))
	for i, e := range entries {
		keys[i] = e.Key
	}
	return keys
}

func (e Entry) expired(now time.Time) bool { return !e.ExpiresAt.IsZero() && !now.Before(e.ExpiresAt) }

// NextVersion is the Unix time in seconds, or the next number if that would not rise above last.
func NextVersion(last int64, now time.Time) int64 { return max(last+1, now.Unix()) }

// Rotate makes key the current one, under a version above both the ring's and
// floor. The key it replaces stays live for overlap, and earlier keys keep
// their own windows. The current key again changes nothing.
func (r Ring) Rotate(key platform.Key, now time.Time, overlap time.Duration, floor int64) (Ring, error) {
	if r.IsCurrent(key) {
		return r, nil
	}
	next := Ring{
		Entries:   []Entry{{Key: key, Version: NextVersion(max(r.Version(), floor), now)}},
		RotatedAt: now,
	}
	for _, e := range r.Entries {
		if e.ExpiresAt.IsZero() {
			e.ExpiresAt = now.Add(overlap)
		}
		if e.Key.Equal(key) || len(next.Entries) >= maxKept && e.expired(now) {
			continue
		}
		next.Entries = append(next.Entries, e)
		if e.ExpiresAt.After(next.PreviousExpiresAt) {
			next.PreviousExpiresAt = e.ExpiresAt
		}
	}
	if len(next.Live(now)) > MaxLive {
		return r, ErrTooManyKeys
	}
	return next, nil
}

// Revoke drops every key but the current one, and returns those it dropped.
func (r Ring) Revoke(now time.Time) (Ring, []platform.Key) {
	if len(r.Entries) < 2 {
		return r, nil
	}
	revoked := Keys(r.Entries[1:])
	r.Entries = slices.Clone(r.Entries[:1])
	if r.PreviousExpiresAt.After(now) {
		r.PreviousExpiresAt = now
	}
	return r, revoked
}
