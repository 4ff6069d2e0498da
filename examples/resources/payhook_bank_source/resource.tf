variable "bank_secret" {
  description = "The signing secret from the platform's dashboard."
  type        = string
  ephemeral   = true # not merely sensitive: that would reach the plan file
  default     = null # needed only when its version changes
}

resource "payhook_bank_source" "shop" {
  name                = "shop"
  expect_event_within = "12h"

  secret_wo         = var.bank_secret
  secret_wo_version = 1
}

output "paste_into_the_dashboard" {
  value = payhook_bank_source.shop.ingest_url
}
