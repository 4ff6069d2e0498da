package gateway

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/manage"
	"terraform-provider-payhook/internal/gateway/store"
)

// The files in a data folder that hold what was not set in the environment.
const (
	AdminTokenFile    = "admin-token"
	EncryptionKeyFile = "encryption-key"
	// nextKeyFile holds the new key during a rekey.
	nextKeyFile = EncryptionKeyFile + ".new"
)

// minAdminToken is the shortest admin token with which the gateway serves more than loopback.
const minAdminToken = 16

// openStore opens the store with the configured key, else the folder's. Only a
// store that has never had a key gets a generated one.
func openStore(ctx context.Context, c Config, mayCreate bool) (*store.Store, error) {
	key := func(fresh bool) (api.Secret, error) {
		if fresh && !mayCreate {
			return "", errors.New("no gateway has used this store: check --data or --database-url")
		}
		if c.EncryptionKey != "" {
			return c.EncryptionKey, nil
		}
		key, err := readCredential(c.DataDir, EncryptionKeyFile)
		switch {
		case !errors.Is(err, fs.ErrNotExist):
			return key, err
		case !fresh:
			return "", fmt.Errorf("the store's secrets are encrypted, and there is no key: set PAYHOOK_ENCRYPTION_KEY, or put back %s", filepath.Join(c.DataDir, EncryptionKeyFile))
		}
		key = store.NewKey()
		return key, writeCredential(c.DataDir, EncryptionKeyFile, key)
	}
	s, err := store.Open(ctx, store.Options{Dir: c.DataDir, DatabaseURL: c.DatabaseURL, Key: key, Logger: c.Logger, Shift: c.Shift})
	// Only when it is the folder's key that failed is there no harm in replacing it.
	if errors.Is(err, store.ErrWrongKey) && c.EncryptionKey == "" {
		if _, statErr := os.Stat(filepath.Join(c.DataDir, nextKeyFile)); statErr == nil {
			return nil, fmt.Errorf("%w; a rekey was cut short, so the key may be in %s: rename that file to %s", err, filepath.Join(c.DataDir, nextKeyFile), EncryptionKeyFile)
		}
	}
	return s, err
}

// adminToken is the configured token, else the folder's, else a new one.
func adminToken(c Config) (api.Secret, error) {
	if c.AdminToken != "" {
		return c.AdminToken, nil
	}
	token, err := readCredential(c.DataDir, AdminTokenFile)
	if errors.Is(err, fs.ErrNotExist) {
		token = manage.NewAdminToken()
		err = writeCredential(c.DataDir, AdminTokenFile, token)
	}
	return token, err
}

// Rekey encrypts a stopped gateway's secrets under next. A key that lives in
// the data folder is replaced there, by a generated one if next is empty; then
// keyFile is its path.
func Rekey(ctx context.Context, c Config, next api.Secret) (keyFile string, err error) {
	inFolder := c.EncryptionKey == ""
	switch {
	case inFolder && c.DatabaseURL != "":
		return "", errors.New("set PAYHOOK_ENCRYPTION_KEY to the current key")
	case !inFolder && next == "":
		return "", errors.New("set PAYHOOK_NEW_ENCRYPTION_KEY to the new key; `openssl rand -base64 32` makes one")
	case next == "":
		next = store.NewKey()
	}
	if c.DatabaseURL == "" {
		if _, err := store.ExistingFile(c.DataDir); err != nil {
			return "", err
		}
	}
	s, err := openStore(ctx, c, false)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if !inFolder {
		return "", s.Rekey(ctx, next)
	}
	// The new key is on disk before anything depends on it.
	if err := writeCredential(c.DataDir, nextKeyFile, next); err != nil {
		return "", err
	}
	if err := s.Rekey(ctx, next); err != nil {
		return "", err
	}
	keyFile = filepath.Join(c.DataDir, EncryptionKeyFile)
	return keyFile, os.Rename(filepath.Join(c.DataDir, nextKeyFile), keyFile)
}

func readCredential(dir, name string) (api.Secret, error) {
	path := filepath.Join(dir, name)
	content, err := os.ReadFile(filepath.Clean(path))
	text := strings.TrimSpace(string(content))
	if err == nil && text == "" {
		err = fmt.Errorf("%s is empty: put its value back", path)
	}
	return api.Secret(text), err
}

// writeCredential puts a value on disk, whole or not at all, for its owner alone.
func writeCredential(dir, name string, value api.Secret) error {
	f, err := os.CreateTemp(dir, name+".partial-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	_, err = f.WriteString(string(value) + "\n")
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), filepath.Join(dir, name)); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Clean(dir))
	if err != nil {
		return err
	}
	_ = folder.Sync() // Windows cannot, and need not
	return folder.Close()
}
