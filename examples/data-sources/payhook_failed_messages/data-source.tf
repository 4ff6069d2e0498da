variable "endpoint_id" {
  description = "The id of an endpoint."
  type        = string
}

data "payhook_failed_messages" "orders" {
  endpoint_id = var.endpoint_id
}

check "no_failed_messages" {
  assert {
    condition = data.payhook_failed_messages.orders.total == 0
    error_message = format("%d messages failed: %s",
      data.payhook_failed_messages.orders.total,
      join("; ", distinct(data.payhook_failed_messages.orders.messages[*].last_result)),
    )
  }
}
