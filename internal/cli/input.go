package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"terraform-provider-payhook/internal/api"
)

// secretFrom reads a secret from a file if one is named, and else from a
// variable. None comes as an argument, which other users of the machine can see.
func secretFrom(cmd *cobra.Command, file, variable string) (api.Secret, error) {
	if file == "" {
		return api.Secret(strings.TrimSpace(os.Getenv(variable))), nil
	}
	content, err := readInput(cmd, file, 4<<10)
	secret := strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
	if err == nil && secret == "" {
		err = fmt.Errorf("%s is empty: it should hold what %s would", inputName(file), variable)
	}
	return api.Secret(secret), err
}

func inputName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// readInput reads a file, or standard input for "-", of at most limit bytes.
func readInput(cmd *cobra.Command, path string, limit int64) (content []byte, err error) {
	in := cmd.InOrStdin()
	if path != "-" {
		f, openErr := os.Open(path)
		if openErr != nil {
			return nil, openErr
		}
		defer func() { err = errors.Join(err, f.Close()) }()
		in = f
	}
	if content, err = readAll(cmd.Context(), io.LimitReader(in, limit+1)); int64(len(content)) > limit {
		return nil, fmt.Errorf("%s is over the limit of %d KiB: check that it is the right file", inputName(path), limit>>10)
	}
	return content, err
}

// readAll is [io.ReadAll] that Ctrl-C ends, which a read from a terminal or a pipe does not by itself.
func readAll(ctx context.Context, in io.Reader) ([]byte, error) {
	var content []byte
	done := make(chan error, 1)
	go func() {
		var err error
		content, err = io.ReadAll(in)
		done <- err
	}()
	select {
	case err := <-done:
		return content, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
