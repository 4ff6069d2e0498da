package backfill

import (
	"encoding/json"
	"math/big"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"terraform-provider-payhook/internal/gateway/backfill/bitsbytest"
	"terraform-provider-payhook/internal/platform"
)

func rebuilt(row string) []byte { return payment{gjson.Parse(row)}.webhook(gjson.Result{}) }

func TestRebuiltBodyDiffersOnlyInCalcAmountFiat(t *testing.T) {
	t.Parallel()
	for _, keyed := range []bool{false, true} {
		r := newRigOn(t, "", bitsbytest.Options{KeyedTariffs: keyed})
		p := r.bitsby.Pay(bitsbytest.Payment{Description: `Đơn <b>"7"</b> %s`})
		r.settleAfter(0)
		want := strings.Replace(string(p.Webhook()), `"calcAmountFiat":5.02`, `"calcAmountFiat":null`, 1)
		if got := r.body(r.id, p); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAmountsBecomePlainNumbers(t *testing.T) {
	t.Parallel()
	for raw, want := range map[string]string{
		`"5.00"`: "5", `5.50`: "5.5", `"100"`: "100", `1.0e-6`: "0.000001", `" 007.10 "`: "7.1", `"0.00"`: "0",
		`"12345678901234567890.123456789012345678"`: "12345678901234567890.123456789012345678",
		`"1,5"`: "null", `""`: "null", `"NaN"`: "null", `true`: "null", `"1e999999999"`: "null", `[5]`: "null",
	} {
		if got := number(gjson.Parse(raw)); got != want {
			t.Errorf("%s became %s, want %s", raw, got, want)
		}
	}
}

func TestAmountsKeepTheirExactValue(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?([eE][+-]?[0-4]?[0-9])?`).Draw(t, "amount")
		got := number(gjson.Parse(rapid.SampledFrom([]string{text, strconv.Quote(text)}).Draw(t, "spelling")))
		want, _ := new(big.Rat).SetString(text)
		if value, ok := new(big.Rat).SetString(got); !ok || value.Cmp(want) != 0 || !json.Valid([]byte(got)) {
			t.Fatalf("%s became %s", text, got)
		}
	})
}

// Deduplication rests on the identity of a row being that of the body made from it.
func TestAnyAcceptedRowMakesJSONWithTheSameIdentity(t *testing.T) {
	t.Parallel()
	values := []string{`null`, `7`, `"A4C9E2EE-9A03-43E5-A1A1-00CAF679D16A"`, `"a\u0062"`, `"\u0000"`, `""`, `[]`, `{"id":1}`, `"1e3"`, `"\"},"`}
	rapid.Check(t, func(t *rapid.T) {
		row := bitsbytest.Payment{ID: "p", InvoiceID: "i", ProjectID: "x", Amount: "5"}.Row()
		for range rapid.IntRange(1, 3).Draw(t, "changes") {
			path := rapid.SampledFrom([]string{"id", "amount", "hash", "wallet", "wallet.name", "invoice.id", "invoice.amountFiatUSD", "invoice.serviceData"}).Draw(t, "path")
			if old := gjson.Get(row, path); old.Exists() {
				row = row[:old.Index] + rapid.SampledFrom(values).Draw(t, "value") + row[old.Index+len(old.Raw):]
			}
		}
		p := payment{gjson.Parse(row)}
		if p.check() != nil {
			return
		}
		if body := rebuilt(row); !json.Valid(body) || platform.Bitsby.Identify(nil, body) != p.identity() {
			t.Fatalf("%s\nbecame %s", row, body)
		}
	})
}
