variable "adopted_endpoint_id" {
  description = "The id of the endpoint store/orders."
  type        = string
}

import {
  to       = payhook_bitsby_secret.adopted
  identity = { endpoint_id = "store/orders" }
}

resource "payhook_bitsby_secret" "adopted" {
  endpoint_id = var.adopted_endpoint_id
}
