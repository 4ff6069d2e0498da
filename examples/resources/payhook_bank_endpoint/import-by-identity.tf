variable "adopted_source_id" {
  description = "The id of the source named shop."
  type        = string
}

import {
  to       = payhook_bank_endpoint.adopted
  identity = { id = "shop/orders" }
}

resource "payhook_bank_endpoint" "adopted" {
  source_id = var.adopted_source_id
  name      = "orders"
  url       = "https://pay.example.com/hooks/bank"
}
