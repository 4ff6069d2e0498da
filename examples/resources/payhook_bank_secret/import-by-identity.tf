variable "adopted_endpoint_id" {
  description = "The id of the endpoint shop/orders."
  type        = string
}

import {
  to       = payhook_bank_secret.adopted
  identity = { endpoint_id = "shop/orders" }
}

resource "payhook_bank_secret" "adopted" {
  endpoint_id = var.adopted_endpoint_id
}
