variable "adopted_endpoint_id" {
  description = "The id of the endpoint shop/orders."
  type        = string
}

import {
  to       = payhook_resend.adopted
  identity = { endpoint_id = "shop/orders" }
}

resource "payhook_resend" "adopted" {
  endpoint_id = var.adopted_endpoint_id
}
