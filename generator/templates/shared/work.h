// One thread's share of a call. Every thread passes the same whole problem, with its own `part`
// from 0 to `parts` - 1, and the results are those of a single call. A null pointer, or a struct of
// zeros, stands for the whole.
typedef struct {
  void *scratch;
  size_t scratch_size, part, parts;
} rvvk_work;
#define RVVK_HAS_WORK 1  // only a bundle that needs the type has it

// For a function that takes no `work`: how many of `count` rows are this part's, from row `*first`
// on.
static inline size_t rvvk_rows_of_part(const rvvk_work *work, size_t count, size_t *first) {
  const size_t parts = work && work->parts ? work->parts : 1, part = work ? work->part : 0;
  const size_t each = count / parts, extra = count % parts;
  *first = part * each + (part < extra ? part : extra);
  return each + (part < extra);
}
