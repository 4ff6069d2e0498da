package bitsbytest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/uuid"
)

// Payment is a transfer to the merchant's wallet. [Server.Pay] fills in what is left zero.
type Payment struct {
	ID, InvoiceID string
	ProjectID     string    // [Project] when empty
	At            time.Time // on the chain
	InvoicedAt    time.Time // a minute before At when zero
	Description   string
	// Amount is JSON, so `"5.00"` or `5`. It serves as the payment's and the invoice's.
	Amount string
	// Unbound leaves it without an invoice until [Server.Match].
	Unbound bool
}

func (p Payment) withDefaults() Payment {
	p.ID, p.InvoiceID = cmp.Or(p.ID, uuid.NewString()), cmp.Or(p.InvoiceID, uuid.NewString())
	p.ProjectID, p.Amount = cmp.Or(p.ProjectID, Project), cmp.Or(p.Amount, `"5.00"`)
	p.At = cmp.Or(p.At, time.Now())
	p.InvoicedAt = cmp.Or(p.InvoicedAt, p.At.Add(-time.Minute))
	return p
}

const wallet = `"wallet":{"id":"3e1b7a90-5c42-4d8f-a6b1-90c7e2f4d583","name":"usdt-tron","blockchain":"tron",` +
	`"cryptocurrency":"usdt","address":"TStandInAddressThatHoldsNoFunds000"}`

// Row is the payment as /payments/list gives it.
func (p Payment) Row() string {
	if p.Unbound {
		return "{" + p.paymentFields(p.Amount) + "}"
	}
	return fmt.Sprintf(`{%s,"invoice":{"projectId":%q,"views":3,%s},%s}`,
		p.paymentFields(p.Amount), p.ProjectID, p.invoiceFields(p.Amount, `"0.05"`, ""), wallet)
}

// Webhook is the body that Bitsby would send for the payment, had it the default amount.
func (p Payment) Webhook() []byte {
	return fmt.Appendf(nil, `{%s,"project":{"id":%q,"name":%q,"commissionPayer":"seller","commissionRate":1},"invoice":{%s},"payment":{%s}}`,
		wallet, p.ProjectID, ProjectName, p.invoiceFields("5", "0.05", `"calcAmountFiat":5.02,`), p.paymentFields("5"))
}

func (p Payment) paymentFields(amount string) string {
	return fmt.Sprintf(`"id":%q,"amount":%s,"hash":"%x","transactionDatetime":%q`, p.ID, amount, sha256.Sum256([]byte(p.ID)), stamp(p.At))
}

func (p Payment) invoiceFields(amount, commission, calculated string) string {
	description := "null"
	if p.Description != "" {
		description = quote(p.Description)
	}
	return fmt.Sprintf(`"id":%q,"uid":"%.12s","createDatetime":%q,"timeToPayDatetime":%q,"commissionFiatUSD":%s,"amountFiatUSD":%s,`+
		`"amountFiat":%s,%s"currencyFiat":"USD","description":%s,"serviceData":null,"status":"paid"`,
		p.InvoiceID, p.InvoiceID, stamp(p.InvoicedAt), stamp(p.InvoicedAt.Add(time.Hour)), commission, amount, amount, calculated, description)
}

func stamp(t time.Time) string { return t.UTC().Format(time.DateTime) }

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always marshals
	return string(quoted)
}
