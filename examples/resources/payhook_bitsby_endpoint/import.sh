# By source-name/endpoint-name or by id.
terraform import payhook_bitsby_endpoint.adopted store/orders
