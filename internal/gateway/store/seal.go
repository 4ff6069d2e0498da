package store

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"terraform-provider-payhook/internal/api"
)

// ErrWrongKey means that the store was encrypted under another key.
var ErrWrongKey = errors.New("the encryption key is not the one that this store's secrets are encrypted with: start with that key, and use `payhook rekey` to change it")

const keyBytes = 32

// NewKey makes an encryption key.
func NewKey() api.Secret { return api.Secret(base64.StdEncoding.EncodeToString(randomKey())) }

func randomKey() []byte {
	key := make([]byte, keyBytes)
	_, _ = rand.Read(key) // never fails
	return key
}

// sealer encrypts secrets with AES-256-GCM, each bound to its row's id.
type sealer struct {
	aead cipher.AEAD
	// pepper keys every digest. It is stored encrypted, which also proves the
	// key at start, and it survives a change of key, as digests must.
	pepper []byte
}

// pepperRow stands in for a row id when the pepper is sealed.
const pepperRow = 0

func newSealer(key api.Secret) (*sealer, error) {
	raw, err := base64.StdEncoding.DecodeString(strings.TrimSpace(string(key)))
	if err != nil || len(raw) != keyBytes {
		return nil, errors.New("the encryption key must be the base64 of 32 bytes: make one with `openssl rand -base64 32`")
	}
	block, err := aes.NewCipher(raw)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &sealer{aead: aead}, err
}

func rowLabel(id int64) []byte { return binary.AppendVarint(nil, id) }

func (s *sealer) seal(row int64, plain []byte) []byte {
	return s.aead.Seal(nil, nil, plain, rowLabel(row)) // the AEAD draws its own nonce
}

func (s *sealer) open(row int64, sealed []byte) ([]byte, error) {
	plain, err := s.aead.Open(nil, nil, sealed, rowLabel(row))
	if err != nil {
		return nil, ErrWrongKey
	}
	return plain, nil
}

// Digest is a keyed hash of parts, the same on every replica and after a
// change of key. Start parts with a word for the purpose.
func (s *Store) Digest(parts ...string) []byte {
	mac := hmac.New(sha256.New, s.sealer.pepper)
	for _, part := range parts {
		mac.Write(binary.AppendUvarint(nil, uint64(len(part))))
		mac.Write([]byte(part))
	}
	return mac.Sum(nil)
}

func (v *View) sealedPepper() (sealed []byte, found bool, err error) {
	found, err = v.one(`SELECT value FROM meta WHERE name = 'pepper'`, nil, &sealed)
	return sealed, found, err
}

// unseal proves the key against the store, or marks a fresh store with it.
func (s *Store) unseal(ctx context.Context, getKey func(fresh bool) (api.Secret, error)) error {
	sealed, found, err := s.View(ctx).sealedPepper()
	if err != nil {
		return err
	}
	key, err := getKey(!found)
	if err != nil {
		return err
	}
	if s.sealer, err = newSealer(key); err != nil {
		return err
	}
	if !found {
		err = s.Update(ctx, func(tx *Tx) (err error) {
			// Another replica may have been first.
			if sealed, found, err = tx.sealedPepper(); err != nil || found {
				return err
			}
			sealed = s.sealer.seal(pepperRow, randomKey())
			return tx.putMeta("pepper", sealed)
		})
		if err != nil {
			return fmt.Errorf("set up the store: %w", err)
		}
	}
	s.sealer.pepper, err = s.sealer.open(pepperRow, sealed)
	return err
}

// checkKey fails once the store has been re-encrypted, so that a replica still
// running on the old key cannot write a secret that the new one will not open.
func (tx *Tx) checkKey() error {
	sealed, _, err := tx.sealedPepper()
	if err == nil {
		_, err = tx.store.sealer.open(pepperRow, sealed)
	}
	return err
}

// Rekey encrypts every secret under key, in one transaction. Close the store afterwards.
func (s *Store) Rekey(ctx context.Context, key api.Secret) error {
	next, err := newSealer(key)
	if err != nil {
		return err
	}
	return s.Update(ctx, func(tx *Tx) error {
		var rows [][]any
		err := tx.query(`SELECT id, secrets FROM resources`, nil, func(scan scanner) error {
			var id int64
			var sealed []byte
			if err := scan(&id, &sealed); err != nil {
				return err
			}
			plain, err := s.sealer.open(id, sealed)
			rows = append(rows, []any{next.seal(id, plain), id})
			return err
		})
		if err != nil {
			return err
		}
		if _, err := tx.each(`UPDATE resources SET secrets = $1 WHERE id = $2`, rows); err != nil {
			return err
		}
		return tx.putMeta("pepper", next.seal(pepperRow, s.sealer.pepper))
	})
}
