package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/system/rig"
	"terraform-provider-payhook/internal/tftest/tfrun"
)

const day = 24 * time.Hour

// seed describes a store with a history. Its sources are named by [shop], and
// each has one endpoint of the same name.
type seed struct {
	sources int
	// messages are spread over the sources, and over the 18 days that ended age ago.
	messages int
	age      time.Duration
	ids      rig.IDs
	// failed is how many of them failed, at even intervals. The rest were
	// delivered or, if waiting, have not been tried.
	failed  int
	waiting bool
	// bystanders is how many more endpoints the first source has.
	bystanders int
	// once marks a seed that no other job uses.
	once bool
}

func shop(n int) string { return "shop-" + strconv.Itoa(n) }

// history is the store that the load runs on. It is old enough to be outside the 24-hour counts.
func history(messages int, ids rig.IDs) seed {
	return seed{sources: endpoints, messages: messages, age: 2 * day, ids: ids}
}

// seeded returns an installation with a store of its own that holds the seed.
func (b *bench) seeded(ctx context.Context, s seed) (rig.Config, error) {
	c, err := b.installation()
	if err != nil {
		return c, err
	}
	if s.once && b.seeds == "" {
		return c, s.build(ctx, c)
	}
	kept, err := b.seedFile(s)
	if err != nil {
		return c, err
	}
	file := filepath.Join(c.Dir, store.FileName)
	if _, err := os.Stat(kept); err == nil {
		return c, copyFile(kept, file)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(kept), 0o750), s.build(ctx, c)); err != nil {
		return c, err
	}
	return c, copyFile(file, kept)
}

// seedFile is where a seed is kept. The name changes with the schema, and with the day, since a seed ages.
func (b *bench) seedFile(s seed) (string, error) {
	root, err := tfrun.Root()
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	fmt.Fprint(hash, s, time.Now().Format(time.DateOnly))
	migrations := os.DirFS(filepath.Join(root, "internal", "gateway", "store", "migrations"))
	files, err := fs.ReadDir(migrations, ".")
	for _, file := range files {
		script, readErr := fs.ReadFile(migrations, file.Name())
		hash.Write(script)
		err = errors.Join(err, readErr)
	}
	return filepath.Join(cmp.Or(b.seeds, b.dir), fmt.Sprintf("seed-%d-%x.db", s.messages, hash.Sum(nil)[:6])), err
}

// copyFile syncs the copy, so that writing it out does not slow what is measured next.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.CreateTemp(filepath.Dir(to), "partial")
	if err != nil {
		return err
	}
	defer os.Remove(target.Name())
	_, err = io.Copy(target, source)
	if err = errors.Join(err, target.Sync(), target.Close()); err != nil {
		return err
	}
	return os.Rename(target.Name(), to)
}

// build has a real gateway make the sources and endpoints, and then writes the
// history through the store's own code, in large transactions on a clock set back.
func (s seed) build(ctx context.Context, c rig.Config) (err error) {
	start := time.Now()
	if err := s.configure(ctx, c); err != nil {
		return err
	}
	w := &historian{seed: s}
	w.store, err = store.Open(ctx, store.Options{
		Dir:   c.Dir,
		Key:   func(bool) (api.Secret, error) { return c.Key, nil },
		Shift: w.shift,
	})
	if err != nil {
		return err
	}
	w.store.HandTo(w)
	err = errors.Join(w.addBystanders(ctx), w.addMessages(ctx), w.store.Close())
	log.Printf("  seeded %s messages and %s endpoints in %s", count(s.messages), count(s.sources+s.bystanders), duration(time.Since(start)))
	return err
}

func (s seed) configure(ctx context.Context, c rig.Config) (err error) {
	g, err := c.Serve(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, g.Stop()) }()
	for n := range s.sources {
		source, err := g.AddSource(ctx, shop(n), platformKey)
		if err != nil {
			return err
		}
		if _, err := g.AddEndpoint(ctx, source.ID, shop(n), api.EndpointChange{ReuseConnections: new(true)}); err != nil {
			return err
		}
	}
	return nil
}
