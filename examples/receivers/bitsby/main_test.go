package main

import (
	"testing"

	"terraform-provider-payhook/examples/receivers/receivertest"
	"terraform-provider-payhook/internal/platform"
)

func TestEachInvoiceIsHandledOnce(t *testing.T) {
	t.Parallel()
	receivertest.Check(t, receivertest.Receiver{Platform: platform.Bitsby, Accept: accept, Handle: handle}, 2,
		`{"invoice":{"id":"a","amountFiat":1.0e-6},"payment":{"id":"p"}}`,
		`{"invoice":{"id":"a","amountFiat":1.0e-6},"payment":{"id":"q"}}`,
		`{"invoice":{"id":"b","amountFiat":"5.00"},"payment":{"id":"r"}}`)
}
