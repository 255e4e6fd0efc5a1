#include "rvvk_kv_append.h"
#include "rvvk_strided_rows.h"

rvvk_status rvvk_kv_append(rvvk_kv_store *store, size_t element_size, void *cache, size_t position,
                           size_t tokens, const float *k, size_t k_stride, const float *v,
                           size_t v_stride) {
  rvvk_kv_shape shape;
  rvvk_status status = rvvk_kv_read_shape(cache, element_size, &shape);
  if (status != RVVK_OK || tokens == 0 || shape.kv_heads == 0 || shape.head_size == 0) {
    return status;
  }
  if (position > shape.capacity || tokens > shape.capacity - position) {
    return RVVK_TOO_LARGE;
  }
  const size_t n = shape.head_size;
  status = rvvk_check_input_rows(tokens, shape.kv_heads * n, k, k_stride);
  if (status == RVVK_OK) {
    status = rvvk_check_input_rows(tokens, shape.kv_heads * n, v, v_stride);
  }
  // Heads come first, so that the lines of a block's keys are filled while they are in L1.
  for (size_t head = 0; head < shape.kv_heads && status == RVVK_OK; head++) {
    for (size_t token = 0; token < tokens; token++) {
      char *key_place = (char *)cache + rvvk_kv_key_offset(&shape, head, position + token);
      char *value_place = (char *)cache + rvvk_kv_value_offset(&shape, head, position + token);
      store(n, k + token * k_stride + head * n, v + token * v_stride + head * n, key_place,
            value_place);
    }
  }
  return status;
}
