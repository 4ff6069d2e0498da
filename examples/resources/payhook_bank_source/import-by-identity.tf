import {
  to       = payhook_bank_source.adopted
  identity = { id = "shop" }
}

resource "payhook_bank_source" "adopted" {
  name = "shop"
}
