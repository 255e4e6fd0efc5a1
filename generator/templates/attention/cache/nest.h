// The loops of an append to a cache, around a step that a variant or the portable C supplies.

#ifndef RVVK_KV_APPEND_H
#define RVVK_KV_APPEND_H

#include "rvvk_kv_cache.h"

// Stores one head of one token, of n elements.
typedef void rvvk_kv_store(size_t n, const float *key, const float *value, void *key_place,
                           void *value_place);

RVVK_HIDDEN rvvk_status rvvk_kv_append(rvvk_kv_store *store, size_t element_size, void *cache,
                                       size_t position, size_t tokens, const float *k,
                                       size_t k_stride, const float *v, size_t v_stride);

#endif  // RVVK_KV_APPEND_H
