list "payhook_bank_endpoint" "shop" {
  provider = payhook
  limit    = 1000 # Terraform's default is 100

  config {
    source_name = "shop"
  }
}
