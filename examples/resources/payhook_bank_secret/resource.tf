variable "endpoint_ids" {
  description = "The ids of two payhook_bank_endpoint resources."
  type        = object({ orders = string, legacy = string })
}

# A generated key, rotated monthly and whenever a trigger changes.
resource "payhook_bank_secret" "orders" {
  endpoint_id     = var.endpoint_ids.orders
  rotate_after    = "30d"
  rotate_triggers = { generation = 1 }
  overlap         = "48h"
}

variable "handler_secret" {
  description = "The secret that the live handler holds."
  type        = string
  ephemeral   = true # not merely sensitive: that would reach the plan file
  default     = null # needed only when its version changes
}

# Your own key, so that an existing handler works unchanged.
resource "payhook_bank_secret" "legacy" {
  endpoint_id       = var.endpoint_ids.legacy
  secret_wo         = var.handler_secret
  secret_wo_version = 1
}
