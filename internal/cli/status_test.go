package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/reconcile"
)

func TestStatusNamesWhatIsOffWithACommandThatMendsIt(t *testing.T) {
	o := newOperator(t)
	o.run("status").want(0, "shop/orders bank ok", "Checked 1 source and 1 endpoint: nothing to put right.")

	o.source.Fail(o.receiver, 2)
	r := o.run("status").want(2, "shop/orders bank failing", "2 messages failed", "payhook resend shop/orders")
	asJSON := o.run("status", "--json").want(2)
	status := decode[struct {
		Findings  []reconcile.Finding
		Endpoints []api.Endpoint
	}](asJSON)
	if len(status.Findings) != 2 || status.Endpoints[0].Health.Failed != 2 || strings.Contains(r.out+asJSON.out, "hush") {
		t.Errorf("want two findings and no URL query, got:\n%s%s", r.out, asJSON.out)
	}

	o.receiver.Answer(200)
	o.run(strings.Fields(status.Findings[1].Command)[1:]...).want(0)
	o.run("status").want(0)
}

func TestStatusOfManyEndpointsShowsThoseInTrouble(t *testing.T) {
	o := newOperator(t)
	quiet := o.Source(platform.Bank, "quiet")
	for i := range 25 {
		quiet.Endpoint(fmt.Sprint("e", i), o.receiver.URL)
	}
	closed := o.Source(platform.Bank, "closed")
	closed.Send()
	if err := o.Client.DeleteSource(t.Context(), closed.ID, true); err != nil {
		t.Fatal(err)
	}
	if _, err := o.Client.UpdateEndpoint(t.Context(), o.endpoint.ID, api.EndpointChange{Name: new("$(orders)")}); err != nil {
		t.Fatal(err)
	}
	o.source.Fail(o.receiver, 1)

	o.run("status").want(2, "shop/$(orders) bank failing", "25 endpoints not shown", "The source was deleted", "payhook resend "+o.endpoint.ID)
}
