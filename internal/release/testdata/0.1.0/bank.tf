# The bank platform. Delete this file if you do not use it.

variable "bank_secret" {
  description = "The whsec_ secret in the platform's dashboard. Needed only when its version changes."
  type        = string
  ephemeral   = true # reaches neither state nor plan files
  default     = null
}

variable "bank_url" {
  description = "The URL of your handler."
  type        = string
}

# What comes in: the gateway verifies it with the platform's secret.
resource "payhook_bank_source" "shop" {
  name              = "shop"
  secret_wo         = var.bank_secret
  secret_wo_version = 1
}

output "bank_ingest_url" {
  description = "Paste this into the platform's dashboard, once."
  value       = payhook_bank_source.shop.ingest_url
}

# Where it goes.
resource "payhook_bank_endpoint" "orders" {
  source_id      = payhook_bank_source.shop.id
  name           = "orders"
  url            = var.bank_url
  retry_schedule = var.retry_schedule
}

# The gateway signs with the secret that your handler already holds.
resource "payhook_bank_secret" "orders" {
  endpoint_id       = payhook_bank_endpoint.orders.id
  secret_wo         = var.bank_secret
  secret_wo_version = 1
}

# Every plan reports the messages that ran out of attempts, and an apply resends them.
data "payhook_failed_messages" "bank" {
  endpoint_id = payhook_bank_endpoint.orders.id
}

check "bank_deliveries" {
  assert {
    condition = data.payhook_failed_messages.bank.total == 0
    error_message = format("Failed bank messages: %d. Last results: %s.",
      data.payhook_failed_messages.bank.total,
      join("; ", distinct(data.payhook_failed_messages.bank.messages[*].last_result)),
    )
  }
}

resource "payhook_resend" "bank" {
  endpoint_id = payhook_bank_endpoint.orders.id
  message_ids = data.payhook_failed_messages.bank.ids
}
