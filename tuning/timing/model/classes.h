// The classes of instruction that a core's file prices. docs/cores.md says what each holds.

#ifndef CLASSES_H
#define CLASSES_H

// name, unit
#define SCALAR_CLASSES(X)      \
  X(integer, INTEGER_UNIT)     \
  X(multiply, MULTIPLIER)      \
  X(divide, MULTIPLIER)        \
  X(load, SCALAR_MEMORY_UNIT)  \
  X(store, SCALAR_MEMORY_UNIT) \
  X(float, FLOAT_UNIT)         \
  X(float_divide, FLOAT_UNIT)  \
  X(branch, BRANCH_UNIT)       \
  X(vset, VSET_UNIT)           \
  X(csr, FRONT_END)            \
  X(fence, FRONT_END)

#define VECTOR_CLASSES(X)         \
  X(add, VECTOR_ALU)              \
  X(logic, VECTOR_ALU)            \
  X(move, VECTOR_ALU)             \
  X(copy, VECTOR_ALU)             \
  X(shift, VECTOR_ALU)            \
  X(compare, VECTOR_UNIT)         \
  X(mask, VECTOR_ALU)             \
  X(multiply, VECTOR_UNIT)        \
  X(divide, VECTOR_DIVIDER)       \
  X(widen, VECTOR_ALU)            \
  X(widen_multiply, VECTOR_UNIT)  \
  X(narrow, VECTOR_ALU)           \
  X(float, VECTOR_UNIT)           \
  X(fma, VECTOR_UNIT)             \
  X(float_move, VECTOR_UNIT)      \
  X(float_widen, VECTOR_UNIT)     \
  X(float_mixed, VECTOR_UNIT)     \
  X(float_divide, VECTOR_DIVIDER) \
  X(square_root, VECTOR_DIVIDER)  \
  X(estimate, VECTOR_UNIT)        \
  X(convert, VECTOR_UNIT)         \
  X(convert_width, VECTOR_UNIT)   \
  X(slide_up, VECTOR_UNIT)        \
  X(slide_down, VECTOR_UNIT)      \
  X(gather, VECTOR_UNIT)          \
  X(compress, VECTOR_UNIT)        \
  X(reduce, VECTOR_UNIT)          \
  X(float_reduce, VECTOR_UNIT)    \
  X(ordered_reduce, VECTOR_UNIT)  \
  X(to_scalar, VECTOR_UNIT)       \
  X(from_scalar, VECTOR_UNIT)     \
  X(load, VECTOR_LOADER)          \
  X(store, VECTOR_STORER)         \
  X(segment_load, VECTOR_LOADER)  \
  X(segment_store, VECTOR_STORER) \
  X(strided_load, VECTOR_LOADER)  \
  X(strided_store, VECTOR_STORER) \
  X(indexed_load, VECTOR_LOADER)  \
  X(indexed_store, VECTOR_STORER)

#define SCALAR_ENUMERATOR(name, unit) S_##name,
#define VECTOR_ENUMERATOR(name, unit) V_##name,
// NOLINTNEXTLINE(readability-enum-initial-value)
enum class { UNKNOWN, SCALAR_CLASSES(SCALAR_ENUMERATOR) VECTOR_CLASSES(VECTOR_ENUMERATOR) CLASSES };

enum unit {
  FRONT_END,  // holds up all that follows
  INTEGER_UNIT,
  MULTIPLIER,
  SCALAR_MEMORY_UNIT,
  FLOAT_UNIT,
  BRANCH_UNIT,
  VSET_UNIT,
  VECTOR_UNIT,
  VECTOR_ALU,
  VECTOR_DIVIDER,
  VECTOR_LOADER,
  VECTOR_STORER,
  UNITS,
};

#endif  // CLASSES_H
