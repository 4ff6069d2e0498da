package api

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on settings, shared by the provider's validators and the gateway.
const (
	MaxNameLength        = 128
	MaxDescriptionLength = 1024
	MaxEventTypes        = 256
	MaxEventTypeLength   = 128
	MaxRetrySteps        = 50
	MaxInFlightLimit     = 256
)

var sourceName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// CheckSourceName reports why name cannot end an ingest URL, or nil. Names
// that differ only in letter case are the same name.
func CheckSourceName(name string) error {
	if err := checkLabel(name, MaxNameLength); err != nil {
		return err
	}
	if !sourceName.MatchString(name) {
		return fmt.Errorf("%q becomes part of the ingest URL: use letters a to z, digits, '.', '_' and '-', and start with a letter or digit", name)
	}
	return nil
}

// CheckName reports why name cannot name an endpoint or a token, or nil. Names
// that differ only in letter case are the same name.
func CheckName(name string) error {
	if err := checkLabel(name, MaxNameLength); err != nil {
		return err
	}
	if strings.Contains(name, "/") {
		return fmt.Errorf("%q holds a '/', which separates the parts of source-name/endpoint-name: remove it", name)
	}
	return nil
}

// CheckEventType reports why name cannot be an event type, or nil.
func CheckEventType(name string) error {
	if err := checkLabel(name, MaxEventTypeLength); err != nil {
		return err
	}
	if strings.ContainsAny(name, "*,") {
		return fmt.Errorf("%q is not one event type: list each type by its name, or omit event_types to take all", name)
	}
	return nil
}

// CheckDescription reports why text cannot be a description, or nil.
func CheckDescription(text string) error {
	if n := utf8.RuneCountInString(text); n > MaxDescriptionLength {
		return fmt.Errorf("it has %d characters: shorten it to %d", n, MaxDescriptionLength)
	}
	return nil
}

// Joined lists values for people, separated by commas.
func Joined[T any](values []T) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = fmt.Sprint(value)
	}
	return strings.Join(texts, ", ")
}

// Plural is a number of things, for people: "1 event", "2 events".
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func checkLabel(text string, limit int) error {
	switch n := utf8.RuneCountInString(text); {
	case n == 0:
		return errors.New("it is empty: give it at least one character")
	case n > limit:
		return fmt.Errorf("it has %d characters: shorten it to %d", n, limit)
	case strings.TrimSpace(text) != text:
		return fmt.Errorf("%q starts or ends with white space: remove it", text)
	case strings.ContainsFunc(text, unicode.IsControl):
		return fmt.Errorf("%q holds a control character: remove it", text)
	}
	return nil
}
