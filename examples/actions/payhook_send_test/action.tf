variable "source_id" {
  description = "The id of a payhook_bank_source."
  type        = string
}

resource "payhook_bank_endpoint" "orders" {
  source_id = var.source_id
  name      = "orders"
  url       = "https://pay.example.com/hooks/bank"
}

# terraform apply -invoke=action.payhook_send_test.orders
action "payhook_send_test" "orders" {
  config {
    endpoint_id = payhook_bank_endpoint.orders.id
  }
}
