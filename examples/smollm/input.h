// What the user gives: the command line, and the prompt on standard input.

#ifndef INPUT_H
#define INPUT_H

#include "model.h"

typedef struct {
  const char *model_path;
  const char *logits_path, *target;  // or NULL
  size_t tokens, threads;
  bool pinned;
} Options;

typedef struct {
  size_t count, *tokens;
} Prompt;

Options parse_options(int argc, char **argv);

Prompt read_prompt(const Config *config);

#endif  // INPUT_H
