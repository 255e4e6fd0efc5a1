typedef enum {
  RVVK_INTEGER_ADD = 0,
  RVVK_INTEGER_SUB = 1,
  RVVK_INTEGER_MUL = 2,
  RVVK_INTEGER_DIV = 3,  // truncates; a / 0 is -1, and INT64_MIN / -1 is INT64_MIN
  RVVK_INTEGER_MAX = 4,
  RVVK_INTEGER_MIN = 5,
  RVVK_INTEGER_EQ = 6,  // 1 if a == b, or else 0
  RVVK_INTEGER_LT = 7,  // 1 if a < b, or else 0
} rvvk_integer_op;
