// Reads a sentence's token ids from standard input, and prints its embedding.

#include <string.h>

#include "minilm.h"

static Precision parse_precision(const char *name) {
  static const char *const names[] = {[F32] = "f32", [QC8W] = "qc8w", [QD8] = "qd8"};
  for (Precision precision = F32; precision <= QD8; precision++) {
    if (strcmp(name, names[precision]) == 0) {
      return precision;
    }
  }
  fail(name, "the precision must be f32, qc8w or qd8");
}

static size_t read_ids(size_t ids[MAX_TOKENS]) {
  size_t tokens = 0;
  char word[32];
  while (scanf("%31s", word) == 1) {
    char *end = NULL;
    const unsigned long id = strtoul(word, &end, 10);
    if (*end || id >= VOCABULARY) {
      fail(word, "not a token id");
    }
    if (tokens == MAX_TOKENS) {
      fail("standard input", "too many token ids");
    }
    ids[tokens++] = id;
  }
  if (tokens == 0) {
    fail("standard input", "no token ids");
  }
  return tokens;
}

int main(int argc, char **argv) {
  static Model model;
  if (argc != 3 && argc != 4) {
    fail("usage", "minilm f32|qc8w|qd8 WEIGHTS [TARGET] < TOKENS");
  }
  const Precision precision = parse_precision(argv[1]);
  if (argc == 4 && rvvk_select(argv[3]) != RVVK_OK) {
    fail(argv[3], "not a target of this bundle that this CPU can run");
  }
  size_t ids[MAX_TOKENS];
  const size_t tokens = read_ids(ids);
  load_model(&model, argv[2], precision);

  float embedding[WIDTH];
  encode(&model, tokens, ids, embedding);
  (void)fprintf(stderr, "%zu tokens on %s\n", tokens, rvvk_target());
  for (size_t i = 0; i < WIDTH; i++) {
    printf("%.9g\n", embedding[i]);
  }
  return EXIT_SUCCESS;
}
