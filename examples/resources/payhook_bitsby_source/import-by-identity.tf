import {
  to       = payhook_bitsby_source.adopted
  identity = { id = "store" }
}

resource "payhook_bitsby_source" "adopted" {
  name = "store"

  signature = {
    content  = "{timestamp}.{body}"
    encoding = "hex"
  }
}
