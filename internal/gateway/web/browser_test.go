package web_test

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"terraform-provider-payhook/internal/gateway/gatewaytest"
)

// tab is a page in a headless Chromium of the test's own. An error in the
// console, such as a breach of the content security policy, fails the test.
type tab struct {
	t   *testing.T
	ctx context.Context //nolint:containedctx // chromedp keeps the page in it
}

func findChromium(t *testing.T) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("neither chromium nor google-chrome is on PATH")
	return ""
}

// proxyHost is a name that the browser takes to mean loopback. No other resolves.
const proxyHost = "hooks.example.com"

func newTab(t *testing.T, options ...chromedp.ExecAllocatorOption) *tab {
	t.Helper()
	options = append(options, chromedp.DefaultExecAllocatorOptions[:]...)
	options = append(options, chromedp.ExecPath(findChromium(t)), chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP "+proxyHost+" 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, giveUp := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var watching sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stop()
		giveUp()
		watching.Wait()
	})
	b := &tab{t, ctx}
	b.do(chromedp.EmulateViewport(1280, 800))
	console := chromedp.Console(ctx)
	watching.Go(func() {
		for message, err := range console {
			// The network's messages are about statuses, which tests check for themselves.
			if err == nil && (message.IsException() || message.Type == chromedp.ConsoleError && message.Source != "network") {
				t.Errorf("in the console: %s", message)
			}
		}
	})
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ok(b.t, chromedp.Do(b.ctx, steps...))
}

func eval[T any](b *tab, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	ok(b.t, err)
	return value
}

// load does steps that lead to another page, and waits for it.
func (b *tab) load(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, steps...)
	ok(b.t, err)
}

func (b *tab) open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
}

// enter types text where the focus is, and then Enter, which must lead to another page.
func (b *tab) enter(text string) {
	b.t.Helper()
	b.load(chromedp.KeyEvent(text + kb.Enter))
}

func (b *tab) signIn(url, token string) {
	b.t.Helper()
	b.open(url)
	b.until(`document.activeElement.id === "token"`)
	b.enter(token)
}

// tabTo presses Tab until the focus is on an element, where it must be visible.
func (b *tab) tabTo(selector string) {
	b.t.Helper()
	for range 100 {
		if b.do(chromedp.KeyEvent(kb.Tab)); eval[bool](b, `document.activeElement.matches(`+strconv.Quote(selector)+`)`) {
			equal(b.t, "the outline of "+selector, eval[string](b, `getComputedStyle(document.activeElement).outlineStyle`), "solid")
			return
		}
	}
	b.t.Fatalf("Tab never reaches %s in:\n%s", selector, eval[string](b, `document.body.innerText`))
}

// until waits for an expression to be true, in this page or one that replaces it.
func (b *tab) until(expression string) {
	b.t.Helper()
	gatewaytest.Eventually(b.t, expression, func() bool {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](expression))
		return err == nil && holds
	})
}

func (b *tab) says(phrase string) {
	b.t.Helper()
	if text := eval[string](b, `document.body.innerText`); !strings.Contains(text, phrase) {
		b.t.Errorf("the page does not say %q:\n%s", phrase, text)
	}
}
