package gateway_test

import (
	"errors"
	"strings"
	"testing"

	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/store"
)

func TestABadPublicURLIsRefusedWithoutItsPasswordOrQuery(t *testing.T) {
	t.Parallel()
	for _, url := range []string{"https://me:hush@hooks.example.com", "https://hooks.example.com/?k=hush", "https://hooks.example.com?", "https://hooks.example.com/#"} {
		g, err := gateway.Start(t.Context(), gateway.Config{DataDir: t.TempDir(), Listen: "127.0.0.1:0", PublicURL: url})
		if err == nil {
			t.Errorf("%s was taken; closing: %v", url, g.Close())
		} else if !strings.Contains(err.Error(), "--public-url") || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestAWrongKeyNeverLeadsToOverwritingTheRightOne(t *testing.T) {
	t.Parallel()
	config := gateway.Config{DataDir: t.TempDir(), Listen: "127.0.0.1:0"}
	equal(t, "first run", must(gateway.Start(t.Context(), config)).Close(), nil)
	if _, err := gateway.Rekey(t.Context(), config, "mistyped"); err == nil {
		t.Fatal("a rekey took a malformed key")
	}
	equal(t, "run after the refused rekey", must(gateway.Start(t.Context(), config)).Close(), nil)

	config.EncryptionKey = store.NewKey()
	if _, err := gateway.Start(t.Context(), config); !errors.Is(err, store.ErrWrongKey) || strings.Contains(err.Error(), "rename") {
		t.Errorf("got %v, want a wrong key and no advice to replace the folder's", err)
	}
}
