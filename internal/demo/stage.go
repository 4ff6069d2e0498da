package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/system/rig"
	"terraform-provider-payhook/internal/tftest/tfrun"
)

// publicURL stands for the name under which the platforms would reach the gateway.
const publicURL = "https://hooks.example.com"

// stage holds everything that the demo runs, in one temporary folder.
type stage struct {
	*narrator
	dir       string
	payhook   string
	terraform *tfrun.Workspace
	shop      *shop
	receiver  *rig.Sink
	gateway   *rig.Gateway
}

// build makes the programs, and a workspace with a copy of examples/quickstart.
func (s *stage) build(ctx context.Context) error {
	cli, err := tfrun.FindCLI(ctx)
	if err != nil {
		return err
	}
	provider, err := tfrun.BuildProvider(ctx)
	if err != nil {
		return err
	}
	if s.payhook, err = tfrun.BuildPayhook(ctx); err != nil {
		return err
	}
	if s.dir, err = os.MkdirTemp("", "payhook-demo-"); err != nil {
		return err
	}
	if s.terraform, err = tfrun.NewWorkspace(cli, s.dir, provider); err != nil {
		return err
	}
	root, err := tfrun.Root()
	if err != nil {
		return err
	}
	return s.terraform.Copy(filepath.Join(root, "examples", "quickstart"))
}

// start runs the receiver and the gateway, and gives Terraform its variables.
func (s *stage) start(ctx context.Context) (err error) {
	s.shop = newShop()
	if s.receiver, err = rig.StartSink(s.dir, s.shop); err != nil {
		return err
	}
	config := rig.Config{
		Binary: s.payhook,
		Dir:    filepath.Join(s.dir, "data"),
		Token:  api.Secret(rand.Text() + rand.Text()),
		Args:   append(s.receiver.Args(), "--public-url", publicURL),
	}
	if s.gateway, err = config.Serve(ctx); err != nil {
		return err
	}
	s.terraform.Setenv("PAYHOOK_URL", s.gateway.URL)
	s.terraform.Setenv("PAYHOOK_TOKEN", string(config.Token))
	s.terraform.Setenv("TF_VAR_retry_schedule", `["1s"]`)
	for p, key := range s.shop.keys {
		s.terraform.Setenv("TF_VAR_"+p.Name+"_secret", key.Text())
		s.terraform.Setenv("TF_VAR_"+p.Name+"_url", rig.SinkURL("hooks/"+p.Name))
	}
	return s.terraform.Init(ctx)
}

// close ends and removes whatever was started.
func (s *stage) close() error {
	if s.gateway != nil {
		s.gateway.Kill()
	}
	var err error
	if s.receiver != nil {
		err = s.receiver.Close()
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}

// cli shows a Terraform command and the gist of its output, which must hold each of the texts.
func (s *stage) cli(ctx context.Context, args []string, exitCode int, texts ...string) error {
	s.command(append([]string{filepath.Base(s.terraform.CLI.Path)}, args...)...)
	result, err := s.terraform.Expect(ctx, []int{exitCode}, args...)
	if err != nil {
		return err
	}
	if exitCode == 1 {
		s.excerpt(result.Stderr)
	} else {
		s.excerpt(result.Stdout)
	}
	for _, text := range texts {
		if !result.Says(text) {
			return fmt.Errorf("the output lacks %q:\n%s", text, result)
		}
	}
	return nil
}

// send posts a payment to its source's ingest URL as its platform would, signed with the key, and requires the status.
func (s *stage) send(ctx context.Context, pay *payment, key platform.Key, status int) error {
	var ingestURL string
	if err := s.terraform.Output(ctx, pay.platform.Name+"_ingest_url", &ingestURL); err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.gateway.IngestURL+strings.TrimPrefix(ingestURL, publicURL), bytes.NewReader(pay.body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	pay.platform.Sign(request.Header, []platform.Key{key}, layout, pay.webhookID, pay.body, time.Now())
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode/100 != status/100 {
		return fmt.Errorf("the gateway answered a %s webhook with %s", pay.platform, reply.Status)
	}
	return nil
}
