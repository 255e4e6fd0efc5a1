// For each encoding on standard input, prints its 32-bit form and its class.

#include <stdio.h>
#include <stdlib.h>

#include "../../tuning/timing/model/core.h"
#include "../../tuning/timing/model/decode.h"
#include "compressed.h"

int main(void) {
  enum { E32_M2 = 0xd1 };
  for (char line[16]; fgets(line, sizeof line, stdin);) {
    const uint32_t given = (uint32_t)strtoul(line, NULL, 16);
    const uint32_t word = (given & 3) == 3 ? given : expanded(given);
    printf("%08x %s\n", word, CLASS_NAMES[decode(word, E32_M2, 32).kind]);
  }
  return 0;
}
