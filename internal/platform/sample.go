package platform

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"time"
)

// SampleEventType is the type of a sample unless the caller names one. It is
// made up: the bank platform's pages give no type names.
const SampleEventType = "transaction.created"

// Sample makes up an event that is a duplicate of no other. An empty eventType
// means [SampleEventType]; a platform without event types ignores it and
// returns no id.
func (p *Platform) Sample(eventType string, at time.Time) (webhookID string, body []byte) {
	if !p.HasEventTypes {
		return "", p.sample(at)
	}
	webhookID = NewWebhookID(nil)
	return webhookID, bankBody(cmp.Or(eventType, SampleEventType), webhookID, at, p.sample(at))
}

// bankSample has the fields that the platform's pages name, and a made-up amount.
func bankSample(at time.Time) []byte {
	vietnam := time.FixedZone("ICT", 7*60*60)
	return fmt.Appendf(nil,
		`{"transaction_id":%q,"bank_account_id":"4071935528160043017","amount":250000,"content":"Thanh toán đơn hàng %s","transacted_at":%q}`,
		NewWebhookID(nil), rand.Text()[:8], at.In(vietnam).Format(time.RFC3339))
}

func bitsbySample(at time.Time) []byte {
	when := func(d time.Duration) string { return at.Add(d).UTC().Format(time.DateTime) }
	return fmt.Appendf(nil, `{"wallet":{"id":"0b6f3c52-7d1e-4a89-9c44-52e8a1f07d36","name":"sample-wallet","blockchain":"tron",`+
		`"cryptocurrency":"usdt","address":"TSampleAddressThatHoldsNoFunds0000"},`+
		`"project":{"id":"6c1d84f7-2b90-4e35-8a7f-d3095be4c218","name":"Sample project","commissionPayer":"seller","commissionRate":1},`+
		`"invoice":{"id":%q,"uid":%q,"createDatetime":%q,"timeToPayDatetime":%q,"commissionFiatUSD":0.25,"amountFiatUSD":25.01,`+
		`"amountFiat":25,"calcAmountFiat":25.01,"currencyFiat":"USD","description":"Sample order","serviceData":null,"status":"paid"},`+
		`"payment":{"id":%q,"amount":25.01,"hash":"%x","transactionDatetime":%q}}`,
		randomUUID(), rand.Text()[:12], when(-4*time.Minute), when(time.Hour), randomUUID(), randomBytes(32), when(0))
}

func randomUUID() string {
	b := randomBytes(16)
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
