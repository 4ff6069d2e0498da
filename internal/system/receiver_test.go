package system

import (
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/system/rig"
)

// arrival is a request whose body reached the receiver whole.
type arrival struct {
	at     time.Time
	path   string
	header http.Header
	body   []byte
}

func (a arrival) signedWith(key platform.Key) bool {
	return platform.Bank.Verify(a.header, a.body, []platform.Key{key}, platform.Layout{}, a.at) == nil
}

// receiver is the merchant's HTTPS server. It notes each request before it answers.
type receiver struct {
	test *testing.T
	sink *rig.Sink

	lock   sync.Mutex
	reply  http.HandlerFunc
	all    []arrival
	withID map[string][]arrival
}

func newReceiver(t *testing.T) *receiver {
	t.Helper()
	r := &receiver{test: t, withID: map[string][]arrival{}}
	r.answer(http.StatusOK)
	var err error
	r.sink, err = rig.StartSink(t.TempDir(), r)
	check(t, err)
	t.Cleanup(func() { check(t, r.sink.Close()) })
	return r
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return
	}
	a, id := arrival{time.Now(), req.URL.Path, req.Header, body}, req.Header.Get(platform.HeaderWebhookID)
	r.lock.Lock()
	r.all, r.withID[id] = append(r.all, a), append(r.withID[id], a)
	reply := r.reply
	r.lock.Unlock()
	reply(w, req)
}

func (r *receiver) replyWith(reply http.HandlerFunc) {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.reply = reply
}

func (r *receiver) answer(status int) {
	r.replyWith(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
}

// hold makes requests wait for their 200 until release is called.
func (r *receiver) hold() (release func()) {
	released := make(chan struct{})
	r.replyWith(func(_ http.ResponseWriter, req *http.Request) {
		select {
		case <-released:
		case <-req.Context().Done():
		}
	})
	return func() { close(released) }
}

// dawdle delays each 200, so that attempts are in flight at any moment.
func (r *receiver) dawdle() {
	r.replyWith(func(http.ResponseWriter, *http.Request) { time.Sleep(5 * time.Millisecond) })
}

// arrivals lists every request so far, oldest first.
func (r *receiver) arrivals() []arrival {
	r.lock.Lock()
	defer r.lock.Unlock()
	return slices.Clip(r.all)
}

func (r *receiver) arrivalsOf(webhookID string) []arrival {
	r.lock.Lock()
	defer r.lock.Unlock()
	return slices.Clip(r.withID[webhookID])
}

func (r *receiver) awaitArrival(webhookID string) arrival {
	r.test.Helper()
	await(r.test, "event "+webhookID+" to arrive", func() bool { return len(r.arrivalsOf(webhookID)) > 0 })
	return r.arrivalsOf(webhookID)[0]
}
