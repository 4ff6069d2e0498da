# By name or by id.
terraform import payhook_bank_source.adopted shop
