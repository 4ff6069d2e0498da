variable "endpoint_id" {
  description = "The id of an endpoint."
  type        = string
}

# terraform apply -invoke=action.payhook_resend_failed.orders
action "payhook_resend_failed" "orders" {
  config {
    endpoint_id = var.endpoint_id
    wait        = true
  }
}
