# Bitsby. Delete this file if you do not use it.

variable "bitsby_secret" {
  description = "The project's webhook secret. Needed only when its version changes."
  type        = string
  ephemeral   = true # reaches neither state nor plan files
  default     = null
}

variable "bitsby_url" {
  description = "The URL of your handler."
  type        = string
}

# What comes in: the gateway verifies it with Bitsby's secret.
resource "payhook_bitsby_source" "store" {
  name              = "store"
  secret_wo         = var.bitsby_secret
  secret_wo_version = 1

  # An example, not Bitsby's formula. Take that from its documentation, and
  # confirm it on a captured request with "payhook verify".
  signature = {
    content  = "{timestamp}.{body}"
    encoding = "hex"
  }
}

output "bitsby_ingest_url" {
  description = "Paste this into the project's webhook setting, once."
  value       = payhook_bitsby_source.store.ingest_url
}

# Where it goes.
resource "payhook_bitsby_endpoint" "orders" {
  source_id      = payhook_bitsby_source.store.id
  name           = "orders"
  url            = var.bitsby_url
  retry_schedule = var.retry_schedule
}

# The gateway signs with the secret that your handler already holds.
resource "payhook_bitsby_secret" "orders" {
  endpoint_id       = payhook_bitsby_endpoint.orders.id
  secret_wo         = var.bitsby_secret
  secret_wo_version = 1
}

# Every plan reports the messages that ran out of attempts, and an apply resends them.
data "payhook_failed_messages" "bitsby" {
  endpoint_id = payhook_bitsby_endpoint.orders.id
}

check "bitsby_deliveries" {
  assert {
    condition = data.payhook_failed_messages.bitsby.total == 0
    error_message = format("Failed Bitsby messages: %d. Last results: %s.",
      data.payhook_failed_messages.bitsby.total,
      join("; ", distinct(data.payhook_failed_messages.bitsby.messages[*].last_result)),
    )
  }
}

resource "payhook_resend" "bitsby" {
  endpoint_id = payhook_bitsby_endpoint.orders.id
  message_ids = data.payhook_failed_messages.bitsby.ids
}
