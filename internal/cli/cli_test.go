package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/cli"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
)

// output is written by a running command while the test reads it.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// result is a command that has ended.
type result struct {
	t           *testing.T
	args        []string
	code        int
	out, errOut string
}

func execute(ctx context.Context, t *testing.T, args ...string) result {
	var out, errOut output
	code := cli.Run(ctx, args, strings.NewReader(""), &out, &errOut)
	return result{t, args, code, out.String(), errOut.String()}
}

func run(t *testing.T, args ...string) result { return execute(t.Context(), t, args...) }

// want checks the exit code, and that each part was printed. Runs of spaces count as one.
func (r result) want(code int, parts ...string) result {
	r.t.Helper()
	printed := strings.Join(strings.Fields(r.out+" "+r.errOut), " ")
	for _, part := range parts {
		if !strings.Contains(printed, part) {
			r.t.Errorf("%q did not print %q:\n%s%s", r.args, part, r.out, r.errOut)
		}
	}
	if r.code != code {
		r.t.Errorf("%q exited %d, want %d:\n%s%s", r.args, r.code, code, r.out, r.errOut)
	}
	return r
}

func decode[T any](r result) (value T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.out), &value); err != nil {
		r.t.Fatalf("%q: %v:\n%s%s", r.args, err, r.out, r.errOut)
	}
	return value
}

func file(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// operator is at a terminal, with a gateway that has the bank endpoint shop/orders.
type operator struct {
	*gatewaytest.Gateway
	t         *testing.T
	tokenFile string
	source    *gatewaytest.Source
	receiver  *gatewaytest.Receiver
	endpoint  api.Endpoint
}

func newOperator(t *testing.T) *operator {
	t.Helper()
	t.Parallel()
	o := &operator{Gateway: gatewaytest.New(t, gatewaytest.FastResends), t: t}
	o.tokenFile, o.source, o.receiver = file(t, o.Token+"\r\n"), o.Source(platform.Bank, "shop"), o.Receiver()
	o.endpoint = o.source.Endpoint("orders", o.receiver.URL+"?key=hush", gatewaytest.OneAttempt)
	return o
}

func (o *operator) run(args ...string) result {
	return run(o.t, append(args, "--url", o.URL+"/v1/", "--token-file", o.tokenFile)...)
}
