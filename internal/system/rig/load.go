package rig

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"terraform-provider-payhook/internal/platform"
)

// EventBytes is the size of every generated body.
const EventBytes = 1024

// IDs is the order in which generated webhook and transaction ids come. The
// bank platform does not say which it has; random ones cost an index more.
type IDs string

// The orders.
const (
	Ascending IDs = "ascending"
	Random    IDs = "random"
)

// Event is a bank transaction's webhook.
type Event struct {
	ID   string
	Body []byte
}

var padding = strings.Repeat("CK thanh toan don hang ", EventBytes/20)

// Event makes event number n, which is a duplicate of no other number's.
func (order IDs) Event(n int, at time.Time) Event {
	id, transaction := order.id(1e18, n), order.id(2e18, n)
	when := at.UTC().Format(time.RFC3339)
	body := make([]byte, 0, EventBytes)
	for _, part := range []string{
		`{"type":"`, platform.SampleEventType, `","id":"`, id, `","timestamp":"`, when, `","data":{"transaction_id":"`, transaction,
		`","bank_account_id":"4071935528160043017","amount":250000,"transacted_at":"`, when, `","content":"`,
	} {
		body = append(body, part...)
	}
	const end = `"}}`
	return Event{id, append(append(body, padding[:EventBytes-len(body)-len(end)]...), end...)}
}

func (order IDs) id(first int64, n int) string {
	id := strconv.FormatInt(first+int64(n), 10)
	if order == Random {
		return platform.NewWebhookID([]byte(id))
	}
	return id
}

// maxPublishers is how many connections to one gateway are kept open.
const maxPublishers = 256

var publisher = &http.Client{
	Transport: &http.Transport{MaxIdleConnsPerHost: maxPublishers, IdleConnTimeout: 10 * time.Second, DisableCompression: true},
}

// Send posts the event, signed with key as the bank platform would, and returns the reply's status.
func (e Event) Send(ctx context.Context, url string, key platform.Key) (status int, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(e.Body))
	if err != nil {
		return 0, err
	}
	req.Header.Set("Content-Type", "application/json")
	platform.Bank.Sign(req.Header, []platform.Key{key}, platform.Layout{}, e.ID, e.Body, time.Now())
	resp, err := publisher.Do(req)
	if err != nil {
		return 0, err
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return resp.StatusCode, errors.Join(err, resp.Body.Close())
}

// Load is a bounded number of calls, made by several workers at once.
type Load struct {
	Workers int
	// Count is the most calls in all.
	Count int
	// Stop, once closed, ends the load early. Calls under way finish.
	Stop <-chan struct{}
}

// Run calls work with the numbers from 0 up, and returns how many it used. The
// first error ends the load, as do some minutes without an end.
func (l Load) Run(ctx context.Context, work func(ctx context.Context, n int) error) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*patience)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range l.Workers {
		group.Go(func() error {
			for ctx.Err() == nil {
				select {
				case <-l.Stop:
					return nil
				default:
				}
				n := int(next.Add(1)) - 1
				if n >= l.Count {
					return nil
				}
				if err := work(ctx, n); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	return min(int(next.Load()), l.Count), err
}
