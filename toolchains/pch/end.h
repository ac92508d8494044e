// Ends a precompiled prefix.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Weverything"
#undef __builtin_field_type
#undef __builtin_base_type
#undef __builtin_num_fields
#undef __builtin_num_bases
#pragma clang diagnostic pop
