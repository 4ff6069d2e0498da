variable "webhook_url" {
  type    = string
  default = "https://pay.example.com/hooks/bank"

  validation {
    condition     = length(provider::payhook::url_problems("bank", var.webhook_url)) == 0
    error_message = "The platform would refuse this URL: ${join("; ", provider::payhook::url_problems("bank", var.webhook_url))}."
  }
}
