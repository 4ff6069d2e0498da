list "payhook_bank_secret" "shop" {
  provider = payhook
  limit    = 1000 # Terraform's default is 100

  config {
    source_name = "shop"
  }
}
