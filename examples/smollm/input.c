#include "input.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "fail.h"

enum { MAX_THREADS = 256, MAX_TOKENS = 1 << 24 };

static const char usage[] =
    "usage: smollm [--tokens N] [--threads N] [--pin] [--target NAME] [--logits FILE] MODEL < IDS";

static size_t parse_number(const char *what, const char *text, size_t least, size_t most) {
  char *end = NULL;
  const unsigned long long number = strtoull(text, &end, 10);
  if (*text < '0' || *text > '9' || *end || number < least || number > most) {
    fail("%s is %s; it must be from %zu to %zu", what, text, least, most);
  }
  return number;
}

Options parse_options(int argc, char **argv) {
  enum { TOKENS = 1, THREADS, PIN, TARGET, LOGITS, HELP };
  static const struct option known[] = {
      {"tokens", required_argument, NULL, TOKENS},
      {"threads", required_argument, NULL, THREADS},
      {"pin", no_argument, NULL, PIN},
      {"target", required_argument, NULL, TARGET},
      {"logits", required_argument, NULL, LOGITS},
      {"help", no_argument, NULL, HELP},
      {0},
  };
  Options options = {.tokens = 32, .threads = 1};
  opterr = 0;
  for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
    switch (option) {
      case TOKENS:
        options.tokens = parse_number("--tokens", optarg, 1, MAX_TOKENS);
        break;
      case THREADS:
        options.threads = parse_number("--threads", optarg, 1, MAX_THREADS);
        break;
      case PIN:
        options.pinned = true;
        break;
      case TARGET:
        options.target = optarg;
        break;
      case LOGITS:
        options.logits_path = optarg;
        break;
      case HELP:
        puts(usage);
        exit(EXIT_SUCCESS);
      default:
        fail("%s", usage);
    }
  }
  if (optind != argc - 1) {
    fail("%s", usage);
  }
  options.model_path = argv[optind];
  return options;
}

Prompt read_prompt(const Config *config) {
  Prompt prompt = {.tokens = allocate(config->context, sizeof(size_t))};
  for (char word[32]; scanf("%31s", word) == 1;) {
    if (prompt.count == config->context) {
      fail("the prompt is longer than the model's context of %zu tokens", config->context);
    }
    prompt.tokens[prompt.count++] = parse_number("a token ID", word, 0, config->vocabulary - 1);
  }
  if (prompt.count == 0) {
    fail("there are no token IDs on standard input");
  }
  return prompt;
}
