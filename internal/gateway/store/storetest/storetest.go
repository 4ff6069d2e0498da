// Package storetest gives tests and benchmarks real PostgreSQL databases, on a
// server that it starts on loopback or on the one at PAYHOOK_TEST_DATABASE_URL.
package storetest

import (
	"context"
	"errors"
	"os"
	"sync"
	"testing"
)

// shared is the test program's one server. It ends with the program.
var shared = sync.OnceValues(func() (*Server, error) {
	if url := os.Getenv("PAYHOOK_TEST_DATABASE_URL"); url != "" {
		return &Server{URL: url}, nil
	}
	return StartServer(context.Background(), "fsync=off")
})

// Postgres returns the URL of a fresh, empty database. It skips the test where PostgreSQL is not installed.
func Postgres(t testing.TB) string {
	t.Helper()
	server, err := shared()
	check(t, err)
	url, drop, err := NewDatabase(t.Context(), server.URL)
	check(t, err)
	t.Cleanup(func() { check(t, drop()) })
	return url
}

// OwnServer starts a server, with PostgreSQL's default durability, that the test may crash and start again.
func OwnServer(t testing.TB) *Server {
	t.Helper()
	server, err := StartServer(t.Context())
	check(t, err)
	t.Cleanup(func() { check(t, server.Close()) })
	return server
}

// DatabaseURL is [Postgres] when PAYHOOK_TEST_STORE is postgres, and else empty, which means SQLite.
func DatabaseURL(t testing.TB) string {
	t.Helper()
	if os.Getenv("PAYHOOK_TEST_STORE") != "postgres" {
		return ""
	}
	return Postgres(t)
}

func check(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrNoPostgres) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}
