list "payhook_bitsby_endpoint" "store" {
  provider = payhook
  limit    = 1000 # Terraform's default is 100

  config {
    source_name = "store"
  }
}
