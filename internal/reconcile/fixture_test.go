package reconcile_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/reconcile"
	"terraform-provider-payhook/internal/tftest"
	"terraform-provider-payhook/internal/tftest/tfrun"
)

// shopSource takes its secret from a variable that is set for the first apply alone.
const shopSource = `
variable "bank_secret" {
  type      = string
  ephemeral = true
  default   = null
}
resource "payhook_bank_source" "shop" {
  name              = "shop"
  secret_wo         = var.bank_secret
  secret_wo_version = 1
}
`

// endpoint declares an endpoint of shopSource.
func endpoint(name, url string, lines ...string) string {
	return fmt.Sprintf("resource \"payhook_bank_endpoint\" %q {\n  source_id = payhook_bank_source.shop.id\n  name = %[1]q\n  url = %q\n%s\n}\n",
		name, url, strings.Join(lines, "\n"))
}

const oneAttempt = "retry_schedule = []"

// site is a real gateway, the configuration that manages it, and the payhook program.
type site struct {
	*gatewaytest.Gateway
	t        *testing.T
	tf       *tftest.Workspace
	receiver *gatewaytest.Receiver
	shop     *gatewaytest.Source
	alice    string // an admin token
	temp     string // the program's folder for temporary files
}

func newSite(t *testing.T, options ...func(*gateway.Config)) *site {
	t.Helper()
	t.Parallel()
	g := gatewaytest.New(t, slices.Insert(options, 0, gatewaytest.FastResends)...)
	return &site{
		Gateway: g, t: t, receiver: g.Receiver(), shop: g.Sender(platform.Bank, "shop", platform.Bank.NewKey().Text()),
		alice: g.NewToken("alice", api.ScopeAdmin), temp: shortTempDir(t),
	}
}

// shortTempDir has room for a provider's socket, whose path may have about 100 bytes.
func shortTempDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "ph") //nolint:usetesting // t.TempDir holds the test's long name.
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	return dir
}

// apply sets the site up from a configuration, given as main.tf and then pairs of file name and content.
func (s *site) apply(config string, files ...string) {
	s.t.Helper()
	s.tf = s.workspace(config, files...)
}

func (s *site) workspace(config string, files ...string) *tftest.Workspace {
	s.t.Helper()
	w := tftest.Empty(s.t)
	for pair := range slices.Chunk(append(files, "versions.tf", tfrun.Requirements(), "main.tf", config), 2) {
		w.Write(pair[0], pair[1])
	}
	s.setUp(w)
	return w
}

func (s *site) setUp(w *tftest.Workspace) {
	s.t.Helper()
	w.Connect(s.URL, s.Token)
	w.Init()
	w.Setenv("TF_VAR_bank_secret", s.shop.Key.Text())
	w.Apply()
	w.Unsetenv("TF_VAR_bank_secret")
}

func (s *site) endpoint(name string) api.Endpoint {
	s.t.Helper()
	e, err := s.Client.FindEndpoint(s.t.Context(), name, "")
	must(s.t, err)
	return e
}

// tamper changes an endpoint as alice, outside Terraform.
func (s *site) tamper(name string, change api.EndpointChange) {
	s.t.Helper()
	_, err := s.ClientWith(s.alice).UpdateEndpoint(s.t.Context(), s.endpoint(name).ID, change)
	must(s.t, err)
}

const elsewhere = "https://elsewhere.example.com/hook"

func (s *site) redirect(name string) {
	s.t.Helper()
	s.tamper(name, api.EndpointChange{URL: new(elsewhere)})
}

func (s *site) wantURL(name, url string) {
	s.t.Helper()
	if got := s.endpoint(name).URL; got != url {
		s.t.Errorf("%s has the URL %s, want %s", name, got, url)
	}
}

// writes counts the audit log's entries, of which every change makes one.
func (s *site) writes() int {
	s.t.Helper()
	page, err := s.Client.ListAudit(s.t.Context(), api.AuditQuery{Paging: api.Paging{Limit: api.MaxPageSize}})
	must(s.t, err)
	return len(page.Items)
}

// countReplies puts a proxy between the program and the gateway, and counts the replies that match.
func (s *site) countReplies(match func(*http.Response) bool) *atomic.Int64 {
	s.t.Helper()
	target, err := url.Parse(s.URL)
	must(s.t, err)
	var n atomic.Int64
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(resp *http.Response) error {
		if match(resp) {
			n.Add(1)
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	s.t.Cleanup(server.Close)
	s.tf.Setenv("PAYHOOK_URL", server.URL)
	return &n
}

// output is a file that can be read while a program writes it.
type output struct{ *os.File }

func newOutput(t *testing.T) output {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "output"))
	must(t, err)
	t.Cleanup(func() { must(t, file.Close()) })
	return output{file}
}

func (o output) String() string {
	text, err := os.ReadFile(o.Name())
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// process is a program that a test has started.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr output
}

func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, stdout: newOutput(t), stderr: newOutput(t)}
	cmd.Stdout, cmd.Stderr = p.stdout.File, p.stderr.File
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test's context has stopped it.
	return p
}

// cleanOrOff is the exit code of a pass that races with the batches it has queued.
const cleanOrOff = -1

func (p *process) wait(code int) tfrun.Result {
	p.t.Helper()
	if err := p.cmd.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		p.t.Fatal(err)
	}
	result := tfrun.Result{ExitCode: p.cmd.ProcessState.ExitCode(), Stdout: p.stdout.String(), Stderr: p.stderr.String()}
	if result.ExitCode != code && (code != cleanOrOff || result.ExitCode != 0 && result.ExitCode != 2) {
		p.t.Fatalf("%v exited with %d, want %d:\n%s", p.cmd.Args[1:], result.ExitCode, code, result)
	}
	return result
}

// await waits until either stream has held the text.
func (p *process) await(text string) {
	p.t.Helper()
	defer func() {
		if p.t.Failed() {
			p.t.Log(p.stdout.String(), p.stderr.String())
		}
	}()
	gatewaytest.Eventually(p.t, text, func() bool { return strings.Contains(p.stdout.String()+p.stderr.String(), text) })
}

// stop ends a watch as Ctrl-C does.
func (p *process) stop() tfrun.Result {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(os.Interrupt))
	return p.wait(0)
}

func (s *site) start(args ...string) *process {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), tftest.Payhook(s.t), append([]string{"reconcile", "--dir", s.tf.Dir}, args...)...)
	cmd.Env = slices.Concat([]string{"PAYHOOK_TERRAFORM=" + s.tf.CLI.Path}, s.tf.Env, []string{"TMPDIR=" + s.temp})
	return start(s.t, cmd)
}

// run runs payhook reconcile, requires the exit code, and that no plan is left behind.
func (s *site) run(code int, args ...string) tfrun.Result {
	s.t.Helper()
	result := s.start(args...).wait(code)
	s.wantNoPlanFile()
	return result
}

func (s *site) wantNoPlanFile() {
	s.t.Helper()
	for _, dir := range []string{s.temp, s.tf.Dir} {
		entries, err := os.ReadDir(dir)
		must(s.t, err)
		for _, entry := range entries {
			if strings.Contains(entry.Name(), "plan") || strings.Contains(entry.Name(), "reconcile") {
				s.t.Errorf("%s was left in %s", entry.Name(), dir)
			}
		}
	}
}

// report is a decoded report, with assertions.
type report struct {
	reconcile.Report
	t *testing.T
}

func (s *site) reconcile(code int, args ...string) report {
	s.t.Helper()
	r := report{t: s.t}
	must(s.t, json.Unmarshal([]byte(s.run(code, append(args, "--format", "json")...).Stdout), &r.Report))
	return r
}

// find returns the one finding of a kind and state about a name or address.
func (r report) find(state reconcile.State, kind reconcile.Kind, about string) reconcile.Finding {
	r.t.Helper()
	found := slices.DeleteFunc(slices.Clone(r.Findings), func(f reconcile.Finding) bool {
		return f.State != state || f.Kind != kind || f.Name != about && f.Address != about
	})
	if len(found) != 1 {
		r.t.Fatalf("want one %s %s finding about %s, got %d:\n%s", state, kind, about, len(found), r.Text())
	}
	return found[0]
}

// wantHeld requires an open finding that --apply left alone for the reason.
func (r report) wantHeld(kind reconcile.Kind, about, reason string) {
	r.t.Helper()
	wantText(r.t, r.find(reconcile.Open, kind, about).Held, reason)
}

func (r report) wantCount(n int) {
	r.t.Helper()
	if len(r.Findings) != n {
		r.t.Errorf("want %d findings, got:\n%s", n, r.Text())
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func wantAuthor(t *testing.T, by *reconcile.Author, actor string) {
	t.Helper()
	if by == nil || by.Actor != actor || by.At.IsZero() {
		t.Errorf("the author is %+v, want %s", by, actor)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
