// ggml's MUL_MAT and MUL_MAT_ID, on packed weights.

#ifndef RVVK_GGML_PRODUCTS_H
#define RVVK_GGML_PRODUCTS_H

#include "buffer.h"

bool rvvk_ggml_can_multiply(const struct ggml_tensor *op);

// The bytes that the threads need between them.
size_t rvvk_ggml_memory_size(const struct ggml_tensor *op, size_t threads);

// Every thread calls this.
void rvvk_ggml_multiply(const struct ggml_tensor *op, const rvvk_ggml_thread *thread);

// Prints a line on what has run.
void rvvk_ggml_report(void);

#endif  // RVVK_GGML_PRODUCTS_H
