package main

import (
	"strings"
	"testing"
)

const (
	passing = `{"Action":"run","Package":"m/a","Test":"TestGood"}
{"Action":"output","Package":"m/a","Test":"TestGood","Output":"    a_test.go:5: chatter\n"}
{"Action":"pass","Package":"m/a","Test":"TestGood"}
{"Action":"skip","Package":"m/untested"}`
	skipping = `{"Action":"output","Package":"m/a","Test":"TestPage","Output":"    a_test.go:9: no chromium: install it\n"}
{"Action":"output","Package":"m/a","Test":"TestPage","Output":"--- SKIP: TestPage (0.00s)\n"}
{"Action":"skip","Package":"m/a","Test":"TestPage"}`
	failing = `{"Action":"output","Package":"m/b","Test":"TestBad","Output":"    b_test.go:7: got 1\n"}
{"Action":"fail","Package":"m/b","Test":"TestBad"}
{"Action":"fail","Package":"m/b"}`
	timingOut = `{"Action":"run","Package":"m/b","Test":"TestStuck"}
{"Action":"output","Package":"m/b","Test":"TestStuck","Output":"panic: test timed out\n"}
{"Action":"fail","Package":"m/b"}`
	notCompiling = `{"Action":"build-output","ImportPath":"m/b","Output":"b.go:3: undefined: x\n"}
{"Action":"fail","Package":"m/b"}`
)

func TestReport(t *testing.T) {
	for name, c := range map[string]struct {
		events      string
		noSkips, ok bool
		shows, ends string
	}{
		"a skip and its reason": {passing + skipping, false, true, "a.TestPage: no chromium: install it", "1 passed, 0 failed, 1 skipped"},
		"a forbidden skip":      {passing + skipping, true, false, "does not allow", "1 passed, 0 failed, 1 skipped"},
		"a failure":             {passing + failing, false, false, "got 1", "1 passed, 1 failed, 0 skipped"},
		"a timeout":             {passing + timingOut, false, false, "b.TestStuck", "1 passed, 1 failed, 0 skipped"},
		"a build failure":       {passing + notCompiling, false, false, "undefined: x", "1 passed, 1 failed, 0 skipped"},
		"no test at all":        {"", false, false, "", "0 passed, 0 failed, 0 skipped"},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			r := newReport(&out)
			if err := r.read(strings.NewReader(c.events)); err != nil {
				t.Fatal(err)
			}
			ok, text := r.finish(c.noSkips), out.String()
			if ok != c.ok || !strings.Contains(text, c.shows) || !strings.HasSuffix(text, "\n"+c.ends+"\n") || strings.Contains(text, "chatter") {
				t.Errorf("success = %t, with output:\n%s", ok, text)
			}
		})
	}
}
