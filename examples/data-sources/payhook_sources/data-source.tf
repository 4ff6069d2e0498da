# Outside the check block: inside one, it makes plan -detailed-exitcode exit 2.
data "payhook_sources" "all" {}

check "platforms_get_through" {
  assert {
    condition     = alltrue([for s in data.payhook_sources.all.sources : s.refused_signatures == 0])
    error_message = "Signatures are refused: ${join("; ", flatten(data.payhook_sources.all.sources[*].refusals[*].detail))}"
  }

  assert {
    condition     = alltrue([for s in data.payhook_sources.all.sources : !s.silent && s.unrouted_events == 0])
    error_message = "A source is silent, or has events that no endpoint took. Run payhook status."
  }
}
