# By source-name/endpoint-name or by id.
terraform import payhook_bank_endpoint.adopted shop/orders
