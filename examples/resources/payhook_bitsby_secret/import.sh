# By the endpoint's source-name/endpoint-name or id. The key does not change.
terraform import payhook_bitsby_secret.adopted store/orders
