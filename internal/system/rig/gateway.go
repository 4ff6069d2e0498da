package rig

import (
	"context"
	"errors"
	"os/exec"
	"strings"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/tftest/tfrun"
)

// Config is one installation: the program, its store and its credentials. An empty field is not passed on.
type Config struct {
	Binary      string
	Dir         string
	DatabaseURL string
	Token, Key  api.Secret
	// Args follow "serve". Env is added to the environment of every command.
	Args, Env []string
}

// Command prepares a run of the program, with the installation's credentials in its environment.
func (c Config) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.Binary, args...)
	cmd.Env = tfrun.CleanEnviron()
	for name, value := range map[string]api.Secret{"PAYHOOK_ADMIN_TOKEN": c.Token, "PAYHOOK_ENCRYPTION_KEY": c.Key} {
		if value != "" {
			cmd.Env = append(cmd.Env, name+"="+string(value))
		}
	}
	cmd.Env = append(cmd.Env, c.Env...)
	return cmd
}

// Gateway is a running "payhook serve".
type Gateway struct {
	*Process
	// Config starts another like it.
	Config Config
	// API is nil if the config has no token.
	API *client.Client
}

// Serve starts a gateway on a free port. Ending ctx kills it.
func (c Config) Serve(ctx context.Context) (*Gateway, error) {
	args := []string{"serve", "--listen", "127.0.0.1:0"}
	if c.Dir != "" {
		args = append(args, "--data", c.Dir)
	}
	if c.DatabaseURL != "" {
		args = append(args, "--database-url", c.DatabaseURL)
	}
	process, err := Launch(ctx, c.Command(ctx, append(args, c.Args...)...))
	if err != nil {
		return nil, err
	}
	g := &Gateway{Process: process, Config: c}
	if c.Token == "" {
		return g, nil
	}
	if g.API, err = client.New(client.Config{URL: g.URL, Token: c.Token}); err != nil {
		g.Kill()
		return nil, err
	}
	return g, nil
}

// Command prepares a run of the command line against the gateway.
func (g *Gateway) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := g.Config.Command(ctx, args...)
	cmd.Env = append(cmd.Env, "PAYHOOK_URL="+g.URL, "PAYHOOK_TOKEN="+string(g.Config.Token))
	return cmd
}

// BankURL is where the process takes the webhooks of a bank source.
func (p *Process) BankURL(source string) string { return p.IngestURL + "/in/bank/" + source }

// AddSource creates a bank source whose platform signs with key.
func (g *Gateway) AddSource(ctx context.Context, name string, key platform.Key) (api.Source, error) {
	return g.API.CreateSource(ctx, api.NewSource{
		Platform: platform.Bank.Name, Name: name, SourceChange: api.SourceChange{Secret: api.Secret(key.Text())},
	})
}

// AddEndpoint creates an endpoint that delivers to the path of its own name on [SinkHost].
func (g *Gateway) AddEndpoint(ctx context.Context, sourceID, name string, options api.EndpointChange) (api.Endpoint, error) {
	options.Name, options.URL = &name, new(SinkURL(name))
	return g.API.CreateEndpoint(ctx, api.NewEndpoint{SourceID: sourceID, EndpointChange: options})
}

// Totals adds up the health of every endpoint. It sets only the counts.
func (g *Gateway) Totals(ctx context.Context) (sum api.EndpointHealth, _ error) {
	for e, err := range g.API.Endpoints(ctx, api.EndpointQuery{Health: true}) {
		if err != nil {
			return sum, err
		}
		sum.Pending += e.Health.Pending
		sum.Failed += e.Health.Failed
		sum.Attempts += e.Health.Attempts
		sum.Errors += e.Health.Errors
	}
	return sum, nil
}

// Drain waits until no message is pending, and returns the totals.
func (g *Gateway) Drain(ctx context.Context) (sum api.EndpointHealth, err error) {
	err = Await(ctx, "the gateway to have no pending message", func() (bool, error) {
		sum, err = g.Totals(ctx)
		return sum.Pending == 0, err
	})
	return sum, err
}

// Output runs cmd and returns both of its streams. If it fails, the error holds them too.
func Output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = errors.Join(err, errors.New(strings.Join(cmd.Args, " ")+":\n"+string(out)))
	}
	return string(out), err
}
