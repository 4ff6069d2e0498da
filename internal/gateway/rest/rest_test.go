package rest_test

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/gateway/store/storetest"
	"terraform-provider-payhook/internal/platform"
)

// caller speaks plain HTTP to a real gateway, as curl would.
type caller struct {
	t               *testing.T
	url, token, key string
}

func newCaller(t *testing.T) caller {
	t.Helper()
	const token = "the-admin-token-of-this-test"
	g, err := gateway.Start(t.Context(), gateway.Config{
		DataDir: t.TempDir(), DatabaseURL: storetest.DatabaseURL(t), Listen: "127.0.0.1:0", AdminToken: token, EncryptionKey: store.NewKey(),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = g.Close() })
	return caller{t: t, url: g.URL(), token: token}
}

type answer struct {
	status int
	text   string
	api.Problem
	ID    string `json:"id"`
	Value string `json:"value"`
}

func (c caller) do(route, body string) answer {
	c.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	if err != nil {
		c.t.Fatal(err)
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("Authorization", "Bearer "+c.token)
	req.Header.Set(api.IdempotencyHeader, c.key)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		c.t.Fatal(err)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		c.t.Fatal(err)
	}
	a := answer{status: resp.StatusCode, text: string(text)}
	_ = json.Unmarshal(text, &a) // takes what fits
	if resp.Header.Get(api.VersionHeader) == "" {
		c.t.Errorf("%s: no version header", route)
	}
	if a.status >= 400 && (resp.Header.Get("Content-Type") != "application/problem+json" || a.Code == "" || a.Status != a.status) {
		c.t.Errorf("%s: %d is not a problem with a code: %s", route, a.status, text)
	}
	return a
}

func (c caller) must(route, body string) answer {
	c.t.Helper()
	a := c.do(route, body)
	if a.status >= 300 {
		c.t.Fatalf("%s: %s", route, a.text)
	}
	return a
}

// endpoint makes a disabled endpoint, to which nothing is sent.
func (c caller) endpoint() (sourceID, endpointID string) {
	sourceID = c.must("POST /v1/sources", `{"platform":"bank","name":"shop"}`).ID
	return sourceID, c.must("POST /v1/endpoints", `{"source_id":"`+sourceID+`","name":"orders","url":"https://pay.example.com/x?k=hush","enabled":false}`).ID
}

// Who may call each route: r is read, o operate, p publish. Admin may call all.
var access = map[string]string{
	"GET /v1/info":                          "rop",
	"GET /v1/audit":                         "ro",
	"GET /v1/sources":                       "ro",
	"GET /v1/sources/{id}":                  "ro",
	"GET /v1/sources/{id}/unrouted":         "ro",
	"GET /v1/endpoints":                     "ro",
	"GET /v1/endpoints/{id}":                "ro",
	"GET /v1/endpoints/{id}/probe":          "ro",
	"GET /v1/endpoints/{id}/resends":        "ro",
	"GET /v1/messages":                      "ro",
	"GET /v1/messages/{id}":                 "ro",
	"GET /v1/failed-messages":               "ro",
	"GET /v1/messages/{id}/body":            "o",
	"POST /v1/messages/{id}/resend":         "o",
	"POST /v1/messages/{id}/dismiss":        "o",
	"POST /v1/sources/{id}/dismiss":         "o",
	"POST /v1/endpoints/{id}/resends":       "o",
	"POST /v1/endpoints/{id}/replays":       "o",
	"POST /v1/endpoints/{id}/retry-now":     "o",
	"POST /v1/endpoints/{id}/test":          "o",
	"POST /v1/probes":                       "o",
	"POST /v1/sources/{id}/events":          "p",
	"POST /v1/sources":                      "",
	"PATCH /v1/sources/{id}":                "",
	"DELETE /v1/sources/{id}":               "",
	"POST /v1/sources/{id}/secret/revoke":   "",
	"POST /v1/endpoints":                    "",
	"PATCH /v1/endpoints/{id}":              "",
	"DELETE /v1/endpoints/{id}":             "",
	"GET /v1/endpoints/{id}/secret":         "",
	"POST /v1/endpoints/{id}/secret/rotate": "",
	"POST /v1/endpoints/{id}/secret/revoke": "",
	"POST /v1/tokens":                       "",
	"GET /v1/tokens":                        "",
	"DELETE /v1/tokens/{id}":                "",
}

func TestEveryRouteAgainstEveryScope(t *testing.T) {
	t.Parallel()
	admin := newCaller(t)
	var document struct {
		Paths map[string]map[string]json.RawMessage `json:"paths"`
	}
	if err := json.Unmarshal([]byte(admin.must("GET /v1/openapi.json", "").text), &document); err != nil {
		t.Fatal(err)
	}
	var routes []string
	for path, methods := range document.Paths {
		for method := range methods {
			routes = append(routes, strings.ToUpper(method)+" "+path)
		}
	}
	if slices.Sort(routes); !slices.Equal(routes, slices.Sorted(maps.Keys(access))) {
		t.Fatalf("the gateway's routes are not those of this test: %q", routes)
	}

	revoked := admin.must("POST /v1/tokens", `{"name":"former","scopes":["admin"]}`)
	admin.must("DELETE /v1/tokens/"+revoked.ID, "")
	for _, scope := range api.Scopes {
		holder := admin
		holder.token = admin.must("POST /v1/tokens", `{"name":"`+string(scope)+` job","scopes":["`+string(scope)+`"]}`).Value
		for route, who := range access {
			got := holder.do(strings.Replace(route, "{id}", "none", 1), "")
			allowed := scope == api.ScopeAdmin || strings.Contains(who, string(scope[:1]))
			if allowed == (got.Code == api.ErrForbidden) || got.Code == api.ErrUnauthorized || got.Code == api.ErrUnknownRoute || got.status >= 500 {
				t.Errorf("%s with %s: %s", route, scope, got.text)
			}
		}
	}
	for _, token := range []string{"", "wrong", revoked.Value} {
		stranger := admin
		stranger.token = token
		for route := range access {
			if got := stranger.do(strings.Replace(route, "{id}", "none", 1), ""); got.Code != api.ErrUnauthorized {
				t.Errorf("%s with the token %q: %s", route, token, got.text)
			}
		}
	}
}

func TestARepeatedRequestChangesNothingMore(t *testing.T) {
	t.Parallel()
	c := newCaller(t)
	source, endpoint := c.endpoint()
	for route, body := range map[string]string{
		"POST /v1/sources":   `{"platform":"bank","name":"second"}`,
		"POST /v1/endpoints": `{"source_id":"` + source + `","name":"second","url":"https://pay.example.com/","enabled":false}`,
		"POST /v1/tokens":    `{"name":"second","scopes":["read"]}`,
		"POST /v1/endpoints/" + endpoint + "/secret/rotate": `{"secret_wo":"` + platform.Bank.NewKey().Text() + `","overlap":"1s"}`,
	} {
		c.key = route
		if first, again := c.must(route, body), c.must(route, body); first.text != again.text {
			t.Errorf("%s gave %s and then %s", route, first.text, again.text)
		}
		if other := c.do(route, strings.NewReplacer("second", "third", `"1s"`, `"2s"`).Replace(body)); other.Code != api.ErrKeyReused {
			t.Errorf("%s with another body under the same key: %s", route, other.text)
		}
	}

	publish := "POST /v1/sources/" + source + "/events"
	c.key = "publish"
	c.must(publish, `{"type":"paid","data":{"n":1}}`)
	if again := c.must(publish, `{"type":"paid","data":{"n":1}}`); !strings.Contains(again.text, `"duplicate":true`) {
		t.Errorf("a repeated publication: %s", again.text)
	}
	if other := c.do(publish, `{"type":"paid","data":{"n":2}}`); other.Code != api.ErrKeyReused {
		t.Errorf("another event under the same key: %s", other.text)
	}
}

func TestBadRequestsNameTheirCauseAndEchoNoSecret(t *testing.T) {
	t.Parallel()
	c := newCaller(t)
	source, endpoint := c.endpoint()
	for _, tc := range []struct {
		route, body string
		code        api.Code
		says        string
	}{
		{"POST /v1/sources", `{"platform":"bank","name":"a","secret_wo":"hush"}`, api.ErrInvalid, "secret_wo"},
		{"POST /v1/sources", `{"platform":"bank","name":"a","secret":"hush"}`, api.ErrInvalid, "secret: unexpected property"},
		{"POST /v1/sources", `{"platform":"bank","secret_wo":"hush"`, api.ErrInvalid, "unexpected end"},
		{"POST /v1/sources", `{"platform":"bank","name":"a","secret_wo":["hush"]}`, api.ErrInvalid, "secret_wo: expected string"},
		{"POST /v1/sources", `{"platform":"Bank","name":"SHOP"}`, api.ErrNameTaken, source},
		{"POST /v1/sources", `{"platform":"bitsby","name":"a"}`, api.ErrInvalid, "signature"},
		{"POST /v1/sources", `{"platform":"stripe","name":"a"}`, api.ErrInvalid, "bitsby"},
		{"POST /v1/endpoints", `{"source_id":"src_1","name":"a"}`, api.ErrInvalid, "source_id"},
		{"POST /v1/endpoints", `{"source_id":"` + source + `","platform":"bitsby"}`, api.ErrInvalid, "same platform"},
		{"PATCH /v1/endpoints/" + endpoint, `{"url":"http://pay.example.com/?k=hush"}`, api.ErrInvalid, "https"},
		{"PATCH /v1/endpoints/" + endpoint, `{"disable_after":"soon"}`, api.ErrInvalid, `"soon" is not a duration`},
		{"PATCH /v1/endpoints/" + endpoint, `{"event_types":[]}`, api.ErrInvalid, "event_types"},
		{"PATCH /v1/endpoints/" + endpoint, `{"max_in_flight":0}`, api.ErrInvalid, "from 1 to"},
		{"GET /v1/messages?endpoint=" + endpoint, "", api.ErrInvalid, "endpoint"},
		{"GET /v1/messages?status=lost", "", api.ErrInvalid, "pending"},
		{"GET /v1/messages?cursor=7", "", api.ErrInvalid, "cursor"},
		{"GET /v1/messages?search=%00", "", api.ErrInvalid, "NUL"},
		{"GET /v1/messages?since=2027-01-01T00:00:00+07:00", "", api.ErrInvalid, "%2B"},
		{"POST /v1/endpoints/" + endpoint + "/test", `{"event_type":"a,b"}`, api.ErrInvalid, "event_type: "},
		{"GET /v1/messages?limit=1001", "", api.ErrInvalid, "limit"},
		{"GET /v1/endpoints/ep_1", "", api.ErrNotFound, "ep_1"},
		{"GET /v1/webhooks", "", api.ErrUnknownRoute, "openapi"},
		{"PUT /v1/endpoints/" + endpoint, "{}", api.ErrUnknownRoute, "PUT"},
	} {
		got := c.do(tc.route, tc.body)
		if got.Code != tc.code || !strings.Contains(got.Detail, tc.says) || strings.Contains(got.text, "hush") {
			t.Errorf("%s %s: %s", tc.route, tc.body, got.text)
		}
	}
}

func TestAByteOrderMarkAndABlankSearchChangeNothing(t *testing.T) {
	t.Parallel()
	c := newCaller(t)
	_, endpoint := c.endpoint()
	c.must("PATCH /v1/endpoints/"+endpoint, "\ufeff"+`{"enabled":false}`+"\r\n")
	source := c.must("POST /v1/sources", `{"platform":"bank","name":"other"}`).ID
	c.must("POST /v1/endpoints", `{"source_id":"`+source+`","name":"a","url":"https://a.example.com/","enabled":false}`)
	event := c.must("POST /v1/sources/"+source+"/events", `{"type":"a","data":{}}`)
	if got, want := c.must("GET /v1/messages?search=%20", "").text, c.must("GET /v1/messages", "").text; got != want || !strings.Contains(got, "msg_") {
		t.Errorf("after %s a blank search gives %s, want %s", event.text, got, want)
	}
}

func TestTheAuditLogSaysWhoChangedWhat(t *testing.T) {
	t.Parallel()
	c := newCaller(t)
	_, endpoint := c.endpoint()
	c.token = c.must("POST /v1/tokens", `{"name":"ci","scopes":["admin"]}`).Value
	c.must("PATCH /v1/endpoints/"+endpoint, `{"url":"https://new.example.com/y?k=hush","retry_schedule":["1d"]}`)
	c.must("PATCH /v1/endpoints/"+endpoint, `{"retry_schedule":["24h"],"enabled":false}`) // no change
	c.must("PATCH /v1/endpoints/"+endpoint, `{"retry_schedule":null}`)

	log := c.must("GET /v1/audit?target_id="+endpoint, "")
	var page api.Page[api.AuditEntry]
	if err := json.Unmarshal([]byte(log.text), &page); err != nil || len(page.Items) != 3 || strings.Contains(log.text, "hush") {
		t.Fatal(err, log.text)
	}
	moved := page.Items[1]
	want := []api.Change{{Field: "retry_schedule", To: `["24h"]`}, {Field: "url", From: "https://pay.example.com/x", To: "https://new.example.com/y"}}
	if moved.Actor != "ci" || moved.Action != "endpoint.update" || moved.Target != "shop/orders" || !slices.Equal(moved.Changes, want) {
		t.Errorf("got %+v", moved)
	}
}

func TestEndpointsAreListedByNameIDAndNearness(t *testing.T) {
	t.Parallel()
	c := newCaller(t)
	source, first := c.endpoint()
	ids := []string{first}
	for _, name := range []string{"b", "c", "d"} {
		ids = append(ids, c.must("POST /v1/endpoints", `{"source_id":"`+source+`","name":"`+name+`","url":"https://pay.example.com/"}`).ID)
	}
	c.must("DELETE /v1/endpoints/"+ids[2], "")
	for query, want := range map[string][]string{
		"source_id=" + source:                         {ids[0], ids[1], ids[3]},
		"limit=1&cursor=" + ids[1]:                    {ids[3]},
		"source_name=SHOP&name=Orders":                {ids[0]},
		"platform=bitsby":                             nil,
		"ids=" + ids[3] + "," + ids[2] + "," + ids[0]: {ids[0], ids[3]},
		"limit=2&near=" + ids[3]:                      {ids[1], ids[3]},
		"near=" + ids[2]:                              {ids[0], ids[1], ids[3]},
	} {
		var page api.Page[api.Endpoint]
		if err := json.Unmarshal([]byte(c.must("GET /v1/endpoints?"+query, "").text), &page); err != nil {
			t.Fatal(err)
		}
		if !slices.EqualFunc(page.Items, want, func(e api.Endpoint, id string) bool { return e.ID == id }) {
			t.Errorf("%s: got %+v, want %v", query, page.Items, want)
		}
	}
}
