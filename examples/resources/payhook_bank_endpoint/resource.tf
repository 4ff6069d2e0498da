variable "source_id" {
  description = "The id of a payhook_bank_source."
  type        = string
}

resource "payhook_bank_endpoint" "orders" {
  source_id = var.source_id
  name      = "orders"
  url       = "https://pay.example.com/hooks/bank"
}

resource "payhook_bank_endpoint" "ledger" {
  source_id = var.source_id
  name      = "ledger"
  url       = "https://ledger.example.com:8443/hooks"

  # A made-up type: use the names that your dashboard shows.
  event_types = ["transaction.created"]

  retry_schedule    = ["30s", "5m", "1h", "1d"]
  reuse_connections = true
  preflight         = true
}
