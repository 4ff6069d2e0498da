// A receiver of the bank platform's webhooks, straight from the platform or
// through Payhook. Set WEBHOOK_SECRET to the endpoint's secret.
package main

import (
	"encoding/json"
	"log"
	"net/http"
	"os"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"terraform-provider-payhook/examples/receivers/inbox"
)

// event has ids as strings: 19 digits do not survive a float.
type event struct {
	Type string `json:"type"`
	Data struct {
		TransactionID string `json:"transaction_id"`
	} `json:"data"`
}

func main() {
	webhook, err := standardwebhooks.NewWebhook(strings.TrimSpace(os.Getenv("WEBHOOK_SECRET")))
	if err != nil {
		log.Fatal("WEBHOOK_SECRET: ", err)
	}
	log.Fatal(inbox.Serve(accept(webhook), handle))
}

// accept verifies the raw bytes, before anything parses them, and names the key to deduplicate on.
func accept(webhook *standardwebhooks.Webhook) func(http.Header, []byte) (string, bool) {
	return func(header http.Header, body []byte) (string, bool) {
		if webhook.Verify(body, header) != nil {
			return "", false
		}
		var e event
		if json.Unmarshal(body, &e) == nil && e.Data.TransactionID != "" {
			return e.Type + " " + e.Data.TransactionID, true
		}
		return header.Get("webhook-id"), true
	}
}

// handle is where a shop matches the transfer to an order. Events come in any
// order, and the body's content field must stay out of logs.
func handle(body []byte) error {
	var e event
	if err := json.Unmarshal(body, &e); err != nil {
		return err
	}
	log.Printf("handled %q, transaction %q", e.Type, e.Data.TransactionID)
	return nil
}
