variable "bitsby_secret" {
  description = "The project's webhook secret."
  type        = string
  ephemeral   = true # not merely sensitive: that would reach the plan file
  default     = null # needed only when its version changes
}

variable "bitsby_api_key" {
  description = "An API key, for backfill."
  type        = string
  ephemeral   = true # not merely sensitive: that would reach the plan file
  default     = null # needed only when its version changes
}

resource "payhook_bitsby_source" "store" {
  name = "store"

  secret_wo         = var.bitsby_secret
  secret_wo_version = 1

  # An example, not Bitsby's formula: take that from its documentation.
  signature = {
    content  = "{timestamp}.{body}"
    encoding = "hex"
  }

  # Optional: deliver paid invoices whose webhook never came.
  project_id         = "00000000-0000-4000-8000-000000000000"
  api_key_wo         = var.bitsby_api_key
  api_key_wo_version = 1
}

output "paste_into_the_dashboard" {
  value = payhook_bitsby_source.store.ingest_url
}
