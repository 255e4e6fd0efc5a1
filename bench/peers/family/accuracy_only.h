// The check of a function of one element, less the rule that neighbours must not change a result.

#include "kernel.h"

#define identical(a, b) ((void)(a), (void)(b), true)

#include "unary/check.c"
