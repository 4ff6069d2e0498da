package main

import (
	"net/http"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"terraform-provider-payhook/examples/receivers/receivertest"
	"terraform-provider-payhook/internal/platform"
)

func TestEachTransactionIsHandledOnce(t *testing.T) {
	t.Parallel()
	withSecret := func(secret string) func(http.Header, []byte) (string, bool) {
		webhook, err := standardwebhooks.NewWebhook(secret)
		if err != nil {
			t.Fatal(err)
		}
		return accept(webhook)
	}
	receivertest.Check(t, receivertest.Receiver{Platform: platform.Bank, Accept: withSecret, Handle: handle}, 3,
		`{"type":"in","data":{"transaction_id":"9999999999999999999"}}`,
		`{"type":"in","data":{"transaction_id":"9999999999999999999","late":true}}`,
		`{"type":"in","data":{"transaction_id":"9999999999999999998"}}`,
		`{"type":"other","data":{}}`)
}
