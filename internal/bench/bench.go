package main

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/system/rig"
)

// The credentials are fixed, so that a kept seed opens in a later run.
var (
	adminToken    = madeUpSecret("admin token")
	encryptionKey = madeUpSecret("encryption key")
	platformKey   = madeUpKey("platform")
)

func madeUpSecret(purpose string) api.Secret {
	sum := sha256.Sum256([]byte("payhook benchmark " + purpose))
	return api.Secret(base64.StdEncoding.EncodeToString(sum[:]))
}

func madeUpKey(purpose string) platform.Key {
	key, err := platform.Bank.ParseKey(string(madeUpSecret(purpose)))
	if err != nil {
		panic(err)
	}
	return key
}

// bench is one run.
type bench struct {
	options
	report

	payhook string
	// dir is removed after the run, and scratch, within it, after each job.
	dir, scratch string
	sink         *sink
	// cleanups run when the job ends, last first.
	cleanups []func() error
}

func (b *bench) runJob(ctx context.Context, j job) (err error) {
	if b.scratch, err = os.MkdirTemp(b.dir, j.name); err != nil {
		return err
	}
	b.cleanups = []func() error{func() error { return os.RemoveAll(b.scratch) }}
	err = j.run(b, ctx)
	for _, cleanup := range slices.Backward(b.cleanups) {
		err = errors.Join(err, cleanup())
	}
	b.sink.handle(nil)
	return err
}

func (b *bench) atEnd(cleanup func() error) { b.cleanups = append(b.cleanups, cleanup) }

// installation is a gateway's settings, with an empty folder that lasts for the job.
func (b *bench) installation() (rig.Config, error) {
	dir, err := os.MkdirTemp(b.scratch, "data")
	return rig.Config{Binary: b.payhook, Dir: dir, Token: adminToken, Key: encryptionKey, Args: b.sink.Args()}, err
}

// serve starts a gateway that runs until the job ends, at the latest. With
// -profile, a gateway given a name writes a profile under it.
func (b *bench) serve(ctx context.Context, c rig.Config, name string) (*rig.Gateway, error) {
	if b.profiles != "" && name != "" {
		if err := os.MkdirAll(b.profiles, 0o750); err != nil {
			return nil, err
		}
		c.Env = append(slices.Clip(c.Env), "PAYHOOK_CPU_PROFILE="+filepath.Join(b.profiles, name+".pprof"))
	}
	g, err := c.Serve(ctx)
	if err == nil {
		b.atEnd(g.Stop)
	}
	return g, err
}

// serveEmpty starts a gateway on a new store.
func (b *bench) serveEmpty(ctx context.Context, name string) (*rig.Gateway, error) {
	c, err := b.installation()
	if err != nil {
		return nil, err
	}
	return b.serve(ctx, c, name)
}

// serveSeed starts a gateway on its own copy of a seeded store.
func (b *bench) serveSeed(ctx context.Context, s seed, name string) (*rig.Gateway, error) {
	c, err := b.seeded(ctx, s)
	if err != nil {
		return nil, err
	}
	return b.serve(ctx, c, name)
}

// sink is the HTTPS receiver of every delivery. It reads the body and answers 200.
type sink struct {
	*rig.Sink
	handler atomic.Pointer[http.HandlerFunc]
}

func startSink(dir string) (s *sink, err error) {
	s = new(sink)
	s.handle(nil)
	s.Sink, err = rig.StartSink(dir, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if handler := *s.handler.Load(); handler != nil {
			handler(w, r)
		}
	}))
	return s, err
}

// handle sets what else is done with each delivery; nil means nothing.
func (s *sink) handle(handler http.HandlerFunc) { s.handler.Store(&handler) }

// send posts an event as the platform would, and requires a 200.
func send(ctx context.Context, url string, e rig.Event) error {
	status, err := e.Send(ctx, url, platformKey)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("%s answered %d", url, status)
	}
	return err
}

// Exit codes with which the payhook command has still done its work.
const (
	exitSomethingOff = 2
	exitQuotaSpent   = 3
)

// command returns a run of the command line, which must exit with 0 or the other code.
func command(ctx context.Context, g *rig.Gateway, otherCode int, args ...string) func() error {
	return func() error {
		_, err := rig.Output(g.Command(ctx, args...))
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == otherCode {
			return nil
		}
		return err
	}
}

// timed returns the median time of some runs of work.
func timed(runs int, work func() error) (time.Duration, error) {
	times := make([]time.Duration, runs)
	for i := range times {
		start := time.Now()
		if err := work(); err != nil {
			return 0, err
		}
		times[i] = time.Since(start)
	}
	return percentile(times, 50), nil
}

// percentile sorts times and picks by nearest rank.
func percentile(times []time.Duration, p int) time.Duration {
	slices.Sort(times)
	return times[(len(times)*p+99)/100-1]
}
