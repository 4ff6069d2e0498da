# Outside the check block: inside one, it makes plan -detailed-exitcode exit 2.
data "payhook_endpoints" "all" {}

check "endpoints_are_healthy" {
  assert {
    condition = alltrue([for e in data.payhook_endpoints.all.endpoints : e.error_rate_24h < 0.05])
    error_message = format("Over 5%% of attempts failed at: %s", join(", ", [
      for e in data.payhook_endpoints.all.endpoints : "${e.source_name}/${e.name}" if e.error_rate_24h >= 0.05
    ]))
  }
}
