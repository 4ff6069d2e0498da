terraform {
  required_version = ">= 1.11"
  required_providers {
    payhook = {
      source = "terraform.local/payhook/payhook"
    }
  }
}

# The token comes from PAYHOOK_TOKEN, which keeps it out of plan files.
provider "payhook" {
  url = "https://gateway.example.com"
}
