package backfill

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/shopspring/decimal"
	"github.com/tidwall/gjson"

	"terraform-provider-payhook/internal/platform"
)

// payment is a row of /payments/list.
type payment struct{ row gjson.Result }

func (p payment) id() string { return strings.ToLower(p.row.Get("id").String()) }

// foreign reports whether the payment is known to be another project's.
func (p payment) foreign(projectID string) bool {
	own := p.row.Get("invoice.projectId").String()
	return own != "" && !strings.EqualFold(own, projectID)
}

// unmatched reports whether the payment is known to have no paid invoice.
func (p payment) unmatched() bool {
	switch strings.ToLower(p.row.Get("invoice.status").Str) {
	case "unpaid", "canceled", "expired":
		return true
	}
	// No invoice, however that is spelt.
	invoice := p.row.Get("invoice")
	return p.row.IsObject() && (invoice.Type == gjson.Null || invoice.Type == gjson.False || invoice.Raw == "[]" || invoice.Raw == "{}")
}

// unmatchedIdentity stands for the payment apart from any invoice.
func (p payment) unmatchedIdentity() platform.Identity {
	return identify(`"unmatched"`, p.row.Get("id").Raw)
}

// identity is that of the payment's webhook.
func (p payment) identity() platform.Identity {
	return identify(p.row.Get("invoice.id").Raw, p.row.Get("id").Raw)
}

func identify(invoiceID, paymentID string) platform.Identity {
	return platform.Bitsby.Identify(nil, fmt.Appendf(nil, `{"invoice":{"id":%s},"payment":{"id":%s}}`, cmp.Or(invoiceID, "null"), cmp.Or(paymentID, "null")))
}

// times returns when the payment reached the chain, and the earliest that its
// invoice can have become paid: one made afterwards was matched afterwards.
func (p payment) times() (onChain, paid time.Time, err error) {
	if onChain, err = time.Parse(time.DateTime, p.row.Get("transactionDatetime").Str); err != nil {
		return onChain, paid, errors.New("transactionDatetime is not YYYY-MM-DD HH:MM:SS")
	}
	if invoiced, err := time.Parse(time.DateTime, p.row.Get("invoice.createDatetime").Str); err == nil && invoiced.After(onChain) {
		return onChain, invoiced, nil
	}
	return onChain, onChain, nil
}

// maxListingBytes leaves room in an event for the project, and for numbers written out.
const maxListingBytes = platform.MaxBodyBytes - 16<<10

// check reports why no webhook can be made of the payment, or nil. It names fields, never their values.
func (p payment) check() error {
	for _, path := range []string{"id", "invoice.id", "invoice.projectId", "amount", "invoice.amountFiat"} {
		if v := p.row.Get(path); v.Type != gjson.Number && v.Str == "" {
			return fmt.Errorf("%s is missing", path)
		}
	}
	for _, path := range []string{"amount", "invoice.amountFiat", "invoice.amountFiatUSD", "invoice.commissionFiatUSD"} {
		if v := p.row.Get(path); v.Type != gjson.Null && number(v) == "null" {
			return fmt.Errorf("%s is not a number", path)
		}
	}
	switch {
	case !strings.EqualFold(p.row.Get("invoice.status").Str, "paid"):
		return errors.New("invoice.status is none of unpaid, canceled, paid and expired")
	case len(p.row.Raw) > maxListingBytes:
		return fmt.Errorf("it is over %d KiB", maxListingBytes>>10)
	}
	return nil
}

// maxDigits bounds an amount's length and exponent, since 1e999999999 is short only until it is written out.
const maxDigits = 100

// number is an amount, given as a string or a number, as a JSON number of exactly its value, or else null.
func number(v gjson.Result) string {
	text := v.Raw
	if v.Type == gjson.String {
		text = strings.TrimSpace(v.Str)
	}
	if len(text) > maxDigits {
		return "null"
	}
	d, err := decimal.NewFromString(text)
	if err != nil || d.Exponent() > maxDigits || d.Exponent() < -maxDigits {
		return "null"
	}
	return d.String()
}

// webhook is the body that Bitsby would have sent for a payment that passed
// check, with the same members in the same order. What the API does not give is null.
func (p payment) webhook(tariff gjson.Result) []byte {
	invoice := p.row.Get("invoice")
	raw := func(object gjson.Result, name string) string { return cmp.Or(object.Get(name).Raw, "null") }
	copied := func(object gjson.Result, names ...string) string {
		members := make([]string, len(names))
		for i, name := range names {
			members[i] = `"` + name + `":` + raw(object, name)
		}
		return strings.Join(members, ",")
	}
	return fmt.Appendf(nil, `{"wallet":{%s},"project":{"id":%s,"name":%s,"commissionPayer":%s,"commissionRate":%s},`+
		`"invoice":{%s,"commissionFiatUSD":%s,"amountFiatUSD":%s,"amountFiat":%s,"calcAmountFiat":null,%s,"status":"paid"},`+
		`"payment":{%s,"amount":%s,%s}}`,
		copied(p.row.Get("wallet"), "id", "name", "blockchain", "cryptocurrency", "address"),
		raw(invoice, "projectId"), raw(tariff, "name"), raw(tariff, "payer"), number(tariff.Get("rate")),
		copied(invoice, "id", "uid", "createDatetime", "timeToPayDatetime"),
		number(invoice.Get("commissionFiatUSD")), number(invoice.Get("amountFiatUSD")), number(invoice.Get("amountFiat")),
		copied(invoice, "currencyFiat", "description", "serviceData"),
		copied(p.row, "id"), number(p.row.Get("amount")), copied(p.row, "hash", "transactionDatetime"))
}

// maxTariffBytes is the project's part of the room that maxListingBytes leaves.
const maxTariffBytes = 8 << 10

// findTariff picks a project out of /billing/tarrifs, which may be an array or a keyed object.
func findTariff(tariffs gjson.Result, projectID string) (listing string) {
	tariffs.ForEach(func(key, tariff gjson.Result) bool {
		if strings.EqualFold(cmp.Or(tariff.Get("id").String(), key.Str), projectID) && len(tariff.Raw) <= maxTariffBytes {
			listing = tariff.Raw
		}
		return listing == ""
	})
	return listing
}
