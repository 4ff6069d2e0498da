variable "endpoint_id" {
  description = "The id of a payhook_bank_endpoint."
  type        = string
}

resource "payhook_bank_secret" "orders" {
  endpoint_id  = var.endpoint_id
  rotate_after = "30d"
}

ephemeral "payhook_secret" "orders" {
  endpoint_id = payhook_bank_secret.orders.endpoint_id
  version     = payhook_bank_secret.orders.version
  read_at     = timestamp() # opens only at apply, so a read token can plan
}

# Hand it to your secret store in the same apply, for example:
#
# resource "aws_secretsmanager_secret_version" "orders" {
#   secret_id                = "orders-webhook"
#   secret_string_wo         = ephemeral.payhook_secret.orders.value
#   secret_string_wo_version = payhook_bank_secret.orders.version
# }
