// What an instruction reads, writes and accesses, and its class.

#ifndef DECODE_H
#define DECODE_H

#include <stdbool.h>
#include <stdint.h>

#include "classes.h"

enum { FLOAT_REGISTERS = 32, SCALAR_REGISTERS = 64, VECTOR_SOURCES = 4 };

enum access {
  NO_ACCESS,
  SCALAR_ACCESS,
  CONTIGUOUS,
  WHOLE_REGISTERS,
  MASK_BITS,
  BY_STRIDE,
  BY_INDEX
};

typedef struct {
  uint8_t first, count;
} group;

typedef struct {
  enum class kind;
  uint8_t target, sources[3];  // x0 stands for none
  group vector_target, vector_sources[VECTOR_SOURCES];
  // Which of the class's prices it pays, and how many times.
  uint8_t width, lmul;
  uint32_t repeats;
  bool obeys_vl;
  enum access access;
  bool stores;
  uint8_t bytes;  // of an element in memory, or of a segment
  uint8_t index_bytes;
  int32_t offset;
} decoded;

static inline int log_sew(uint32_t vtype) { return (int)(vtype >> 3) & 3; }  // in bytes
static inline int log_lmul(uint32_t vtype) { return ((int)(vtype & 7) ^ 4) - 4; }

static inline uint32_t vlmax(uint32_t vtype, uint32_t vector_bytes) {
  return vector_bytes << 3 >> (3 + log_sew(vtype) - log_lmul(vtype));
}

decoded decode(uint32_t word, uint32_t vtype, uint32_t vector_bytes);
decoded decode_vector(uint32_t word, uint32_t vtype, uint32_t vector_bytes);

#endif  // DECODE_H
