variable "source_id" {
  description = "The id of a payhook_bitsby_source."
  type        = string
}

resource "payhook_bitsby_endpoint" "orders" {
  source_id = var.source_id
  name      = "orders"
  url       = "https://pay.example.com/hooks/bitsby"

  # Take a new URL only if the gateway can reach it.
  preflight = true
}
