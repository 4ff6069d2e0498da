package web

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"path"

	"terraform-provider-payhook/internal/api"
)

//go:embed static
var staticFiles embed.FS

// contentTypes are fixed here, since on Windows package mime takes them from the registry.
var contentTypes = map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}

type asset struct {
	content []byte
	version string
}

// assets holds the static files by name.
type assets map[string]asset

func loadAssets() assets {
	all := assets{}
	files, _ := staticFiles.ReadDir("static") // embedded, so neither read can fail
	for _, file := range files {
		content, _ := staticFiles.ReadFile("static/" + file.Name())
		sum := sha256.Sum256(content)
		all[file.Name()] = asset{content, hex.EncodeToString(sum[:6])}
	}
	return all
}

// link changes with the file's content, so that browsers can keep the file for good.
func (all assets) link(name string) string { return "static/" + name + "?v=" + all[name].version }

func (all assets) serve(v *visit) error {
	name := v.PathValue("name")
	a, ok := all[name]
	if !ok {
		return api.Errorf(api.ErrNotFound, "there is no such file")
	}
	// During an upgrade, a page of one release may ask a replica of another.
	if v.field("v") == a.version {
		v.w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	v.w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
	_, _ = v.w.Write(a.content)
	return nil
}
