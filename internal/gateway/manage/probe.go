package manage

import (
	"context"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
)

// ProbeEndpoint looks at an endpoint's URL without sending a webhook.
func (s *Service) ProbeEndpoint(ctx context.Context, id string) (api.Probe, error) {
	e, err := s.Store.Catalog.LiveEndpoint(id)
	if err != nil {
		return api.Probe{}, err
	}
	return s.Sender.Probe(ctx, s.Store.Catalog.Source(e.SourceID).Platform, e.Settings.URL), nil
}

// ProbeURL looks at a URL that no endpoint need have.
func (s *Service) ProbeURL(ctx context.Context, req api.ProbeRequest) (api.Probe, error) {
	p, err := platform.ByName(req.Platform)
	if err != nil {
		return api.Probe{}, api.Invalid("platform", "%v", err)
	}
	if err := checkURL(p, req.URL); err != nil {
		return api.Probe{}, err
	}
	return s.Sender.Probe(ctx, p, req.URL), nil
}

// preflight refuses a new URL that fails the probe, if the endpoint asks for that.
func (s *Service) preflight(ctx context.Context, p *platform.Platform, before, after api.EndpointSettings) error {
	if !after.Preflight || after.URL == before.URL {
		return nil
	}
	probe := s.Sender.Probe(ctx, p, after.URL)
	if probe.OK {
		return nil
	}
	problem := api.Errorf(api.ErrPreflightFailed, "url: %s failed its preflight, so nothing was changed: %s", platform.RedactURL(after.URL), probe.Problem)
	problem.Field = "url"
	return problem
}
