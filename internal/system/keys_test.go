package system

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/system/rig"
)

// walk calls visit for a file, or for a folder and everything in it.
func walk(t *testing.T, root string, visit func(path string, mode fs.FileMode)) {
	t.Helper()
	check(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			visit(path, info.Mode())
		}
		return err
	}))
}

func expectPrivate(t *testing.T, root string) {
	t.Helper()
	walk(t, root, func(path string, mode fs.FileMode) {
		if mode.Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %s, want it for its owner alone", path, mode)
		}
	})
}

func expectNoSecretsIn(t *testing.T, root string, secrets ...string) {
	t.Helper()
	walk(t, root, func(path string, mode fs.FileMode) {
		if mode.IsDir() {
			return
		}
		content, err := os.ReadFile(path)
		check(t, err)
		for i, secret := range secrets {
			if bytes.Contains(content, []byte(strings.TrimPrefix(secret, "whsec_"))) {
				t.Errorf("%s holds secret %d in the clear", path, i)
			}
		}
	})
}

func (s *site) credential(name string) api.Secret {
	s.t.Helper()
	content, err := os.ReadFile(filepath.Join(s.Dir, name))
	check(s.t, err)
	return api.Secret(bytes.TrimSpace(content))
}

// serveGenerated starts a gateway that keeps its own credentials, in a folder that it makes.
func (s *site) serveGenerated() *rig.Gateway {
	s.t.Helper()
	if s.Token != "" {
		s.Dir, s.Token, s.Key = filepath.Join(s.Dir, "data"), "", ""
	}
	g := s.serve()
	var err error
	g.API, err = client.New(client.Config{URL: g.URL, Token: s.credential(gateway.AdminTokenFile)})
	check(s.t, err)
	return g
}

func TestGeneratedCredentialsArePrivateAndLast(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	g := s.serveGenerated()
	s.configure(g, api.EndpointChange{})
	token, key, secret := s.credential(gateway.AdminTokenFile), s.credential(gateway.EncryptionKeyFile), s.secret(g)
	s.expectSignedWith(g, secret)
	expectPrivate(t, s.Dir)
	check(t, g.Stop())
	if log := g.Log(); strings.Contains(log, string(token)) || strings.Contains(log, string(key)) {
		t.Error("the log holds a generated credential")
	}

	s.expectSignedWith(s.serveGenerated(), secret)
	if s.credential(gateway.AdminTokenFile) != token || s.credential(gateway.EncryptionKeyFile) != key {
		t.Error("a restart replaced a generated credential")
	}
}

func TestSuppliedCredentialsAndSecretsStayOffTheDisk(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	g := s.serveShop(api.EndpointChange{})
	secret := s.secret(g)
	s.expectSignedWith(g, secret)
	g.Kill()

	expectNoSecretsIn(t, s.Dir, secret.Text(), s.platformKey.Text(), string(s.Token), string(s.Key))
}

func TestLostKeyFileIsNotReplaced(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	check(t, s.serveGenerated().Stop())
	file := filepath.Join(s.Dir, gateway.EncryptionKeyFile)
	check(t, os.Remove(file))

	s.expectRefusedStart(s.Config, "PAYHOOK_ENCRYPTION_KEY", file)
	if _, err := os.Stat(file); err == nil {
		t.Error("the refused start made a new key")
	}
}

func TestWrongKeyIsRefusedAndRekeyChangesIt(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, s *site) {
		g := s.serveShop(api.EndpointChange{})
		secret := s.secret(g)
		check(t, g.Stop())
		old, next := s.Config, store.NewKey()
		rekey := []string{"rekey", "--data", s.Dir}
		if s.DatabaseURL != "" {
			rekey = []string{"rekey", "--database-url", s.DatabaseURL}
		}

		wrong := old
		wrong.Key, wrong.Env = store.NewKey(), []string{"PAYHOOK_NEW_ENCRYPTION_KEY=" + string(next)}
		s.expectRefusedStart(wrong, "encryption key", "payhook rekey")
		_, err := rig.Output(wrong.Command(t.Context(), rekey...))
		expectFailure(t, err, "encryption key")

		// Neither refusal overwrote anything, so the right key still opens the store.
		s.Env = wrong.Env
		s.run(rekey...)
		s.Key, s.Env = next, nil
		s.expectRefusedStart(old, "encryption key")
		s.expectSignedWith(s.serve(), secret)
	})
}

func TestRekeyReplacesAGeneratedKey(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	g := s.serveGenerated()
	s.configure(g, api.EndpointChange{})
	old, secret := s.Config, s.secret(g)
	old.Key = s.credential(gateway.EncryptionKeyFile)

	_, err := rig.Output(s.Command(t.Context(), "rekey", "--data", s.Dir))
	expectFailure(t, err, "in use")
	check(t, g.Stop())
	s.run("rekey", "--data", s.Dir)

	expectPrivate(t, s.Dir)
	s.expectRefusedStart(old, "encryption key")
	s.expectSignedWith(s.serveGenerated(), secret)
}
