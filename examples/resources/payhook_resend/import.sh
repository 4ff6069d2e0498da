# By the endpoint's source-name/endpoint-name or id.
terraform import payhook_resend.adopted shop/orders
