// Reads a prompt's token IDs from standard input, and prints those that most likely follow.

#define _POSIX_C_SOURCE 200809L

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "fail.h"
#include "forward.h"
#include "input.h"
#include "team.h"

typedef struct {
  size_t tokens;
  double seconds;
} Tally;

typedef struct {
  Session session;
  Prompt prompt;
  size_t most_tokens;
  const char *logits_path;
  Tally reading, generating;
} Job;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void write_logits(const Session *session, const char *path) {
  const size_t count = session->model->config.vocabulary;
  FILE *file = fopen(path, "wb");
  if (!file || fwrite(session->logits, sizeof(float), count, file) != count || fclose(file) != 0) {
    fail("%s: %s", path, strerror(errno));
  }
}

static void print_token(size_t token, char after) {
  if (printf("%zu%c", token, after) < 0 || fflush(stdout) != 0) {
    fail("standard output: %s", strerror(errno));
  }
}

// Every thread finds the same next token, and the first does all the writing.
static void generate(void *context, const rvvk_work *work) {
  Job *job = context;
  const Config *config = &job->session.model->config;
  const size_t *input = job->prompt.tokens;
  size_t past = 0, count = job->prompt.count, token = 0;
  for (size_t step = 0; step < job->most_tokens; step++) {
    const double start = now();
    forward(&job->session, input, past, count, work);
    token = rvvk_f32_argmax(config->vocabulary, job->session.logits);
    const bool is_last = is_end_token(config, token) || step + 1 == job->most_tokens;
    if (work->part == 0) {
      Tally *tally = step == 0 ? &job->reading : &job->generating;
      *tally = (Tally){tally->tokens + count, tally->seconds + now() - start};
      if (step == 0 && job->logits_path) {
        write_logits(&job->session, job->logits_path);
      }
      print_token(token, is_last ? '\n' : ' ');
    }
    if (is_last) {
      break;
    }
    past += count;
    input = &token;
    count = 1;
  }
}

static void report(const char *stage, Tally tally) {
  if (tally.tokens > 0) {
    (void)fprintf(stderr, "%s: %zu tokens, %.2f tokens/s\n", stage, tally.tokens,
                  (double)tally.tokens / tally.seconds);
  }
}

int main(int argc, char **argv) {
  static Model model;
  static Job job;
  const Options options = parse_options(argc, argv);
  if (options.target && rvvk_select(options.target) != RVVK_OK) {
    fail("%s is not a target of this bundle that this CPU can run", options.target);
  }
  Gguf file = gguf_open(options.model_path);
  const Config config = read_config(&file);
  job.prompt = read_prompt(&config);
  model = load_model(&file, &config);
  gguf_close(&file);

  // The last token is never fed back, so it takes no room.
  const size_t room = config.context - job.prompt.count + 1;
  job.most_tokens = options.tokens < room ? options.tokens : room;
  job.logits_path = options.logits_path;
  job.session = start_session(&model, job.prompt.count + job.most_tokens - 1);
  const size_t with_ime =
      run_team(options.threads, options.pinned, job.session.scratch_size, generate, &job);

  (void)fprintf(stderr, "target: %s, threads: %zu, with IME: %zu\n", rvvk_target(), options.threads,
                with_ime);
  report("prompt", job.reading);
  report("generation", job.generating);
  return EXIT_SUCCESS;
}
