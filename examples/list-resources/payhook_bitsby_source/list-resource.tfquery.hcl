list "payhook_bitsby_source" "all" {
  provider = payhook
}
