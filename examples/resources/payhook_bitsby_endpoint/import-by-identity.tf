variable "adopted_source_id" {
  description = "The id of the source named store."
  type        = string
}

import {
  to       = payhook_bitsby_endpoint.adopted
  identity = { id = "store/orders" }
}

resource "payhook_bitsby_endpoint" "adopted" {
  source_id = var.adopted_source_id
  name      = "orders"
  url       = "https://pay.example.com/hooks/bitsby"
}
