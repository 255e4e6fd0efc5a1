typedef enum {
  RVVK_F32 = 0,
  RVVK_F64 = 1,
  RVVK_BOOL = 2,  // a byte, which is written as 0 or 1
  RVVK_I8 = 3,
  RVVK_U8 = 4,
  RVVK_I16 = 5,
  RVVK_U16 = 6,
  RVVK_I32 = 7,
  RVVK_U32 = 8,
  RVVK_I64 = 9,
} rvvk_type;
