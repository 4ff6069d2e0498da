// A receiver of Bitsby's webhooks, straight from the platform or through
// Payhook. Set WEBHOOK_SECRET to the endpoint's secret, and put Bitsby's formula in signature.
package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"strings"

	"terraform-provider-payhook/examples/receivers/inbox"
)

// notice takes amounts as numbers (10, 1.0e-6) or as strings ("5.00"), and keeps them exact.
type notice struct {
	Invoice struct {
		ID string `json:"id"`
		// AmountFiat is the sum to check the order against; amountFiatUSD changes with the payment.
		AmountFiat   json.Number `json:"amountFiat"`
		CurrencyFiat string      `json:"currencyFiat"`
	} `json:"invoice"`
}

func main() {
	secret := strings.TrimSpace(os.Getenv("WEBHOOK_SECRET"))
	if secret == "" {
		log.Fatal("WEBHOOK_SECRET is not set")
	}
	log.Fatal(inbox.Serve(accept(secret), handle))
}

// signature is an example formula, the one that
//
//	signature = { content = "{timestamp}.{body}", encoding = "hex" }
//
// describes. It is not known to be Bitsby's: take theirs from their page on verifying the webhook signature.
func signature(secret, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(timestamp + "."))
	mac.Write(body)
	return hex.EncodeToString(mac.Sum(nil))
}

// accept verifies the raw bytes, before anything parses them, and names the key
// to deduplicate on. A late retry may keep its first timestamp, so age refuses
// nothing: a replayed request is a duplicate.
func accept(secret string) func(http.Header, []byte) (string, bool) {
	return func(header http.Header, body []byte) (string, bool) {
		if !hmac.Equal([]byte(header.Get("X-Signature")), []byte(signature(secret, header.Get("X-Timestamp"), body))) {
			return "", false
		}
		var n notice
		if json.Unmarshal(body, &n) == nil && n.Invoice.ID != "" {
			return n.Invoice.ID, true
		}
		return string(body), true
	}
}

// handle is where a shop ships the order. A payment after timeToPayDatetime is valid.
func handle(body []byte) error {
	var n notice
	if err := json.Unmarshal(body, &n); err != nil {
		return err
	}
	log.Printf("invoice %q is paid: %s %q", n.Invoice.ID, n.Invoice.AmountFiat, n.Invoice.CurrencyFiat)
	return nil
}
