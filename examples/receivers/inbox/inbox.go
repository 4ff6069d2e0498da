// Package inbox is what the example receivers share: a durable queue that takes
// each key once, and the server around it.
//
// It uses a folder so that the examples need no database. In a shop, use a
// table with a unique key, and mark the row in the transaction that ships the order.
package inbox

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// Inbox is a folder with a file for each event, and beside it a mark once the event is handled.
type Inbox string

// Put stores body under key, unless that key came before. When it returns nil, the event is on disk.
func (in Inbox) Put(key string, body []byte) error {
	f, err := os.CreateTemp(string(in), "partial-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	_, err = f.Write(body)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	// A link cannot replace a file, so of two concurrent duplicates one wins.
	name := sha256.Sum256([]byte(key))
	if err := os.Link(f.Name(), filepath.Join(string(in), hex.EncodeToString(name[:])+".json")); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	dir, err := os.Open(string(in))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Drain calls handle for each event that it has not yet succeeded with, in no order.
func (in Inbox) Drain(handle func(body []byte) error) (err error) {
	paths, _ := fs.Glob(os.DirFS(string(in)), "*.json")
	for _, path := range paths {
		path = filepath.Join(string(in), path)
		if _, statErr := os.Stat(path + ".done"); statErr == nil {
			continue
		}
		body, failure := os.ReadFile(path)
		if failure == nil {
			failure = handle(body)
		}
		if failure == nil {
			failure = os.WriteFile(path+".done", nil, 0o600)
		}
		err = errors.Join(err, failure)
	}
	return err
}

// Handler reads the raw body, has accept verify it and name its key, stores it, and only then answers 200.
func (in Inbox) Handler(accept func(http.Header, []byte) (key string, ok bool)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 256<<10))
		if err != nil {
			http.Error(w, "cannot read the body", http.StatusBadRequest)
			return
		}
		key, ok := accept(r.Header, body)
		if !ok {
			http.Error(w, "bad signature", http.StatusUnauthorized)
			return
		}
		if err := in.Put(key, body); err != nil {
			log.Print(err)
			http.Error(w, "try again later", http.StatusServiceUnavailable)
		}
	})
}

// Serve takes webhooks on 127.0.0.1:3000, for a proxy that ends TLS, and handles them in the background.
func Serve(accept func(http.Header, []byte) (string, bool), handle func([]byte) error) error {
	const in = Inbox("inbox")
	if err := os.MkdirAll(string(in), 0o700); err != nil {
		return err
	}
	go func() {
		for range time.Tick(time.Second) {
			if err := in.Drain(handle); err != nil {
				log.Print(err)
			}
		}
	}()
	server := http.Server{Addr: "127.0.0.1:3000", Handler: in.Handler(accept), ReadTimeout: 10 * time.Second}
	return server.ListenAndServe()
}
