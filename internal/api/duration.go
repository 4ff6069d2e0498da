package api

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

// MaxDuration is the longest duration that any setting takes.
const MaxDuration = 10 * 365 * 24 * time.Hour

// Duration is a length of time, written like "90s", "24h" or "1d".
type Duration time.Duration

// unclear finds two numbers with only space between, and an M that could be months.
var unclear = regexp.MustCompile(`\d\s+\d|^[\s\d.]*M\s*$`)

// ParseDuration reads a duration as people type it: in any letter case, with
// spaces, and with days and weeks beside Go's units.
func ParseDuration(text string) (Duration, error) {
	d, err := str2duration.ParseDuration(strings.ToLower(strings.Join(strings.Fields(text), "")))
	if err != nil || unclear.MatchString(text) {
		return 0, fmt.Errorf(`%q is not a duration: write a number and a unit (ms, s, m for minutes, h, d or w), such as "24h" or "1d"`, text)
	}
	if d < 0 || d > MaxDuration {
		return 0, fmt.Errorf("%q is out of range: a duration runs from 0s to 10 years", text)
	}
	return Duration(d), nil
}

// Std converts to the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

// String is Go's spelling without trailing zero units: "24h", not "24h0m0s".
func (d Duration) String() string {
	s := d.Std().String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDuration(string(text))
	return err
}
