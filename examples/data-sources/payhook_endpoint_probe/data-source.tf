variable "endpoint_id" {
  description = "The id of an endpoint."
  type        = string
}

# Outside the check block: inside one, it makes plan -detailed-exitcode exit 2.
data "payhook_endpoint_probe" "orders" {
  endpoint_id = var.endpoint_id
}

check "receiver_is_reachable" {
  assert {
    condition     = data.payhook_endpoint_probe.orders.ok
    error_message = coalesce(data.payhook_endpoint_probe.orders.problem, "The probe failed.")
  }

  assert {
    condition     = try(timecmp(data.payhook_endpoint_probe.orders.certificate_expires_at, timeadd(plantimestamp(), "336h")) > 0, true)
    error_message = "The receiver's certificate expires within 14 days."
  }
}
