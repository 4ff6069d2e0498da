variable "endpoint_id" {
  description = "The id of an endpoint."
  type        = string
}

data "payhook_failed_messages" "orders" {
  endpoint_id = var.endpoint_id
  since       = "7d"
}

resource "payhook_resend" "orders" {
  endpoint_id = var.endpoint_id
  message_ids = data.payhook_failed_messages.orders.ids # omit it to resend all
}
