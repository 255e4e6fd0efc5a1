// Prints a photo's ImageNet class, and how long the network took.

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "resnet.h"

typedef struct {
  const char *precision, *weights, *photo, *target, *logits, *trace;
} Options;

static Options parse_options(int argc, char **argv) {
  Options options = {0};
  int next = 1;
  for (; next + 1 < argc && argv[next][0] == '-'; next += 2) {
    if (strcmp(argv[next], "--target") == 0) {
      options.target = argv[next + 1];
    } else if (strcmp(argv[next], "--logits") == 0) {
      options.logits = argv[next + 1];
    } else if (strcmp(argv[next], "--trace") == 0) {
      options.trace = argv[next + 1];
    } else {
      fail(argv[next], "the options are --target, --logits and --trace");
    }
  }
  if (argc - next != 3) {
    fail("usage", "resnet [OPTION VALUE]... f32|winograd|int8 WEIGHTS PHOTO");
  }
  options.precision = argv[next];
  options.weights = argv[next + 1];
  options.photo = argv[next + 2];
  return options;
}

static double milliseconds(void) {
  struct timespec now = {0};
  (void)timespec_get(&now, TIME_UTC);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void save_logits(const char *path, const float *logits) {
  FILE *file = open_file(path, "wb");
  const size_t written = fwrite(logits, sizeof(float), CLASSES, file);
  if (fclose(file) != 0 || written != CLASSES) {
    fail(path, "it cannot be written");
  }
}

int main(int argc, char **argv) {
  static Network net;
  const Options options = parse_options(argc, argv);
  const bool is_int8 = strcmp(options.precision, "int8") == 0;
  const bool is_winograd = strcmp(options.precision, "winograd") == 0;
  if (!is_int8 && !is_winograd && strcmp(options.precision, "f32") != 0) {
    fail(options.precision, "the precision must be f32, winograd or int8");
  }
  if (options.trace && !is_int8) {
    fail("--trace", "it is for int8");
  }
  if (options.target && rvvk_select(options.target) != RVVK_OK) {
    fail(options.target, "not a target of this bundle that this CPU can run");
  }
  // It is refused unless the process is kept to CPUs that have those instructions.
  const bool has_ime = is_int8 && rvvk_use_ime(1) == RVVK_OK;

  FILE *file = open_file(options.photo, "rb");
  float *photo = read_array(file, PHOTO_VALUES, sizeof(float));
  close_at_end(file);
  set_shapes(&net);
  file = open_file(options.weights, "rb");
  if (is_int8) {
    load_int8(&net, file);
  } else {
    load_f32(&net, file, is_winograd);
  }
  close_at_end(file);

  float logits[CLASSES];
  FILE *trace = options.trace ? open_file(options.trace, "wb") : NULL;
  const double start = milliseconds();
  if (is_int8) {
    run_int8(&net, photo, logits, trace);
  } else {
    run_f32(&net, photo, logits);
  }
  const double time = milliseconds() - start;
  free(photo);
  if (trace && fclose(trace) != 0) {
    fail(options.trace, "it cannot be written");
  }
  if (options.logits) {
    save_logits(options.logits, logits);
  }
  size_t best = 0;
  for (size_t i = 1; i < CLASSES; i++) {
    best = logits[i] > logits[best] ? i : best;
  }
  (void)fprintf(stderr, "%.1f ms on %s%s\n", time, rvvk_target(), has_ime ? ", with IME" : "");
  printf("%zu\n", best);
  return EXIT_SUCCESS;
}
