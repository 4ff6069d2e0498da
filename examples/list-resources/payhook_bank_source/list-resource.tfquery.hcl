list "payhook_bank_source" "all" {
  provider = payhook
}
