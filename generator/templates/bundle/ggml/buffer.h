// The buffer type that holds packed weights. Each matrix of a tensor is packed by itself.

#ifndef RVVK_GGML_BUFFER_H
#define RVVK_GGML_BUFFER_H

#include "host.h"
#include "rvvk.h"

// `object` is the C++ one by which ggml reaches the products.
ggml_backend_buffer_type_t rvvk_make_buffer_type(void *object);

// The kernels for a tensor's type and size, or NULL.
const rvvk_block_type *rvvk_type_of(const struct ggml_tensor *tensor);

// Whether the tensor, or the one that it is a view of, is packed in such a buffer.
bool rvvk_is_packed(const struct ggml_tensor *tensor);

static inline const struct ggml_tensor *rvvk_whole_tensor(const struct ggml_tensor *tensor) {
  return tensor->view_src != NULL ? tensor->view_src : tensor;
}

// Where one matrix of a whole tensor is packed.
void *rvvk_packed_matrix(const struct ggml_tensor *tensor, size_t index);

#endif  // RVVK_GGML_BUFFER_H
