package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/printable"
)

// session is what a command that calls the gateway works with.
type session struct {
	*printer
	client *client.Client
}

// remote makes cmd one that calls the gateway: it adds the flags for that and --json.
func remote(cmd *cobra.Command, run func(ctx context.Context, s session, args []string) error) *cobra.Command {
	f := cmd.Flags()
	f.SortFlags = false
	jsonFlag(cmd)
	f.String("url", "", "the gateway's `URL` (default PAYHOOK_URL, else http://"+gateway.DefaultListen+")")
	f.String("token-file", "", "read the token from this `file` instead of PAYHOOK_TOKEN")
	f.String("ca-file", "", "also trust the authorities in this PEM `file` (default PAYHOOK_CA_FILE)")
	if cmd.Args == nil {
		cmd.Args = takes(0, 0)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := connect(cmd)
		if err != nil {
			return err
		}
		return run(cmd.Context(), session{newPrinter(cmd), c}, args)
	}
	return cmd
}

func connect(cmd *cobra.Command) (*client.Client, error) {
	flag := func(name string) string { return cmd.Flag(name).Value.String() }
	token, err := secretFrom(cmd, flag("token-file"), "PAYHOOK_TOKEN")
	if err != nil {
		return nil, err
	}
	if token == "" {
		return nil, fmt.Errorf("there is no token: set PAYHOOK_TOKEN or pass --token-file; a gateway that generated its own keeps it in %s in its data folder", gateway.AdminTokenFile)
	}
	return client.New(client.Config{
		URL: cmp.Or(flag("url"), os.Getenv("PAYHOOK_URL"), "http://"+gateway.DefaultListen), Token: token,
		CAFile: cmp.Or(flag("ca-file"), os.Getenv("PAYHOOK_CA_FILE")), UserAgent: "payhook/" + api.Release,
	})
}

// onEndpoint makes cmd a remote command whose one argument names an endpoint.
func onEndpoint(cmd *cobra.Command, run func(context.Context, session, api.Endpoint) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = takes(1, 1), first(completeEndpoints)
	return remote(cmd, func(ctx context.Context, s session, args []string) error {
		e, err := s.client.FindEndpoint(ctx, args[0], "")
		if err != nil {
			return err
		}
		return run(ctx, s, e)
	})
}

// endpointID resolves an optional flag. An id passes as it is, since the log also holds deleted endpoints.
func (s session) endpointID(ctx context.Context, ref string) (string, error) {
	return resolve(ref, client.EndpointPrefix, func() (string, error) {
		e, err := s.client.FindEndpoint(ctx, ref, "")
		return e.ID, err
	})
}

// sourceID is [session.endpointID] for a source.
func (s session) sourceID(ctx context.Context, ref string) (string, error) {
	return resolve(ref, client.SourcePrefix, func() (string, error) {
		source, err := s.client.FindSource(ctx, ref, "")
		return source.ID, err
	})
}

func resolve(ref, prefix string, find func() (string, error)) (string, error) {
	if ref == "" {
		return "", nil
	}
	id, err := find()
	if given := strings.ToLower(strings.TrimSpace(ref)); errors.Is(err, api.ErrNotFound) && strings.HasPrefix(given, prefix) {
		return given, nil
	}
	return id, err
}

func endpointPath(e api.Endpoint) string { return e.SourceName + "/" + e.Name }

var (
	completeEndpoints = completer(func(ctx context.Context, c *client.Client) iter.Seq2[api.Endpoint, error] {
		return c.Endpoints(ctx, api.EndpointQuery{})
	}, endpointPath)
	completeSources = completer(func(ctx context.Context, c *client.Client) iter.Seq2[api.Source, error] {
		return c.Sources(ctx, api.SourceQuery{})
	}, func(s api.Source) string { return s.Name })
	completeTokens = completer(func(ctx context.Context, c *client.Client) iter.Seq2[api.Token, error] {
		return func(yield func(api.Token, error) bool) {
			tokens, _ := c.Tokens(ctx)
			for _, token := range tokens {
				if !yield(token, nil) {
					return
				}
			}
		}
	}, func(t api.Token) string { return t.Name })
)

// completer offers names from the gateway, or none if it does not answer at once.
func completer[T any](list func(context.Context, *client.Client) iter.Seq2[T, error], name func(T) string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
		defer cancel()
		if c, err := connect(cmd); err == nil {
			for item, err := range list(ctx, c) {
				if err != nil {
					break
				}
				full := name(item)
				if _, short, _ := strings.Cut(full, "/"); strings.HasPrefix(full, typed) {
					offers = append(offers, printable.Line(full))
				} else if strings.HasPrefix(short, typed) {
					offers = append(offers, printable.Line(short))
				}
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}

// first completes a command's only argument.
func first(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

func endpointFlag(cmd *cobra.Command, name, usage string) *string {
	value := cmd.Flags().String(name, "", usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, completeEndpoints))
	return value
}

func sourceFlag(cmd *cobra.Command, usage string) *string {
	value := cmd.Flags().String("source", "", usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("source", completeSources))
	return value
}
