# By name or by id.
terraform import payhook_bitsby_source.adopted store
