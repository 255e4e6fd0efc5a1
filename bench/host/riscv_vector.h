// The intrinsics of the f32 functions, for any host, with the bits that RISC-V gives.
//
// Names come without their LMUL, and a vector is always 8 lanes. All of those are computed, so only
// memory and what looks across lanes heed vl.

#ifndef HOST_RISCV_VECTOR_H
#define HOST_RISCV_VECTOR_H

#include "lanes.h"

// Moves

INTRINSIC size_t host_vsetvlmax_e32(void) { return LANES; }
INTRINSIC size_t host_vsetvl_e32(size_t count) { return count < LANES ? count : LANES; }

#define MOVES(s, vector, scalar, splat, merge)                                        \
  INTRINSIC vector splat##_##s(scalar x, size_t vl) {                                 \
    return (void)vl, (vector){x, x, x, x, x, x, x, x};                                \
  }                                                                                   \
  INTRINSIC vector host_vle32_v_##s(const scalar *from, size_t vl) {                  \
    vector x = {0};                                                                   \
    if (vl == LANES) {                                                                \
      memcpy(&x, from, sizeof x);                                                     \
    } else {                                                                          \
      EACH_LANE { x[i] = i < vl ? from[i] : 0; }                                      \
    }                                                                                 \
    return x;                                                                         \
  }                                                                                   \
  INTRINSIC void host_vse32_v_##s(scalar to[], vector x, size_t vl) {                 \
    vl == LANES ? memcpy(to, &x, sizeof x) : memcpy(to, &x, vl * sizeof *to);         \
  }                                                                                   \
  INTRINSIC vector host_vmerge_vvm_##s(vector a, vector b, vbool_t mask, size_t vl) { \
    return (void)vl, BLEND(vector, mask, b, a);                                       \
  }                                                                                   \
  INTRINSIC vector merge##_##s(vector a, scalar b, vbool_t mask, size_t vl) {         \
    return BLEND(vector, mask, splat##_##s(b, vl), a);                                \
  }                                                                                   \
  INTRINSIC vector host_vslidedown_vx_##s(vector a, size_t by, size_t vl) {           \
    vector x = splat##_##s(0, vl);                                                    \
    EACH_LANE { x[i] = i + by < LANES ? a[i + by] : 0; }                              \
    return x;                                                                         \
  }
MOVES(f32, vfloat32_t, float, host_vfmv_v_f, host_vfmerge_vfm)
MOVES(i32, vint32_t, int32_t, host_vmv_v_x, host_vmerge_vxm)
MOVES(u32, vuint32_t, uint32_t, host_vmv_v_x, host_vmerge_vxm)

INTRINSIC vint32_t host_vluxei32_v_i32(const int32_t *from, vuint32_t offsets, size_t vl) {
  vint32_t x = {0};
  EACH_LANE { x[i] = i < vl ? from[offsets[i] / sizeof *from] : 0; }
  return x;
}

#define host_vfmv_f_s_f32_f32(x) ((x)[0])
#define host_vreinterpret_v_f32_i32(x) ((vint32_t)(x))
#define host_vreinterpret_v_f32_u32(x) ((vuint32_t)(x))
#define host_vreinterpret_v_i32_f32(x) ((vfloat32_t)(x))
#define host_vreinterpret_v_u32_f32(x) ((vfloat32_t)(x))
#define host_vreinterpret_v_i32_u32(x) ((vuint32_t)(x))
#define host_vreinterpret_v_u32_i32(x) ((vint32_t)(x))

// Masks

#define host_vmnot_m_b(a, vl) (~(a))
#define host_vmand_mm_b(a, b, vl) ((a) & (b))
#define host_vmandn_mm_b(a, b, vl) ((a) & ~(b))
#define host_vmor_mm_b(a, b, vl) ((a) | (b))

INTRINSIC long host_vfirst_m_b(vbool_t mask, size_t vl) {
  unsigned bits = 0;
  EACH_LANE { bits |= (unsigned)mask[i] & (1U << i); }
  bits &= (1U << vl) - 1;
  return bits ? __builtin_ctz(bits) : -1;
}

INTRINSIC vbool_t host_vmsof_m_b(vbool_t mask, size_t vl) {
  return (vint32_t){0, 1, 2, 3, 4, 5, 6, 7} == (int32_t)host_vfirst_m_b(mask, vl);
}

#define COMPARISON(name, x, s, vector, scalar, relation)                          \
  INTRINSIC vbool_t host_##name##_vv_##s##_b(vector a, vector b, size_t vl) {     \
    return (void)vl, a relation b;                                                \
  }                                                                               \
  INTRINSIC vbool_t host_##name##_v##x##_##s##_b(vector a, scalar b, size_t vl) { \
    return (void)vl, a relation b;                                                \
  }
#define COMPARISONS(name, for_unsigned, relation)            \
  COMPARISON(vmf##name, f, f32, vfloat32_t, float, relation) \
  COMPARISON(vms##name, x, i32, vint32_t, int32_t, relation) \
  COMPARISON(vms##for_unsigned, x, u32, vuint32_t, uint32_t, relation)
COMPARISONS(eq, eq, ==)
COMPARISONS(ne, ne, !=)
COMPARISONS(lt, ltu, <)
COMPARISONS(le, leu, <=)
COMPARISONS(gt, gtu, >)
COMPARISONS(ge, geu, >=)

// Arithmetic. Each comes with a vector or a scalar for `b`, and the first kind also under a mask.

#define OF_TWO(name, x, s, vector, scalar, splat, result)                                      \
  INTRINSIC vector host_##name##_vv_##s(vector a, vector b, size_t vl) {                       \
    return (void)vl, (vector)(result);                                                         \
  }                                                                                            \
  INTRINSIC vector host_##name##_v##x##_##s(vector a, scalar b, size_t vl) {                   \
    return host_##name##_vv_##s(a, splat##_##s(b, vl), vl);                                    \
  }                                                                                            \
  INTRINSIC vector host_##name##_vv_##s##_mu(vbool_t mask, vector old, vector a, vector b,     \
                                             size_t vl) {                                      \
    return BLEND(vector, mask, host_##name##_vv_##s(a, b, vl), old);                           \
  }                                                                                            \
  INTRINSIC vector host_##name##_v##x##_##s##_mu(vbool_t mask, vector old, vector a, scalar b, \
                                                 size_t vl) {                                  \
    return BLEND(vector, mask, host_##name##_v##x##_##s(a, b, vl), old);                       \
  }
#define OF_THREE(name, x, s, vector, scalar, splat, result)                            \
  INTRINSIC vector host_##name##_vv_##s(vector d, vector b, vector a, size_t vl) {     \
    return (void)vl, (vector)(result);                                                 \
  }                                                                                    \
  INTRINSIC vector host_##name##_v##x##_##s(vector d, scalar b, vector a, size_t vl) { \
    return host_##name##_vv_##s(d, splat##_##s(b, vl), a, vl);                         \
  }
#define FLOATS(forms, name, result) forms(name, f, f32, vfloat32_t, float, host_vfmv_v_f, result)
#define SIGNED(forms, name, result) forms(name, x, i32, vint32_t, int32_t, host_vmv_v_x, result)
#define UNSIGNED(forms, name, result) forms(name, x, u32, vuint32_t, uint32_t, host_vmv_v_x, result)
#define INTEGERS(forms, name, result) SIGNED(forms, name, result) UNSIGNED(forms, name, result)

INTRINSIC vint32_t high_halves(vint32_t a, vint32_t b) {
  EACH_LANE { a[i] = (int32_t)((int64_t)a[i] * b[i] >> 32); }
  return a;
}

// They saturate, and NaN counts as the largest.
INTRINSIC vint32_t nearest_integers(vfloat32_t x) {
  vint32_t result = {0};
  EACH_LANE {
    const int32_t end = x[i] < 0 ? INT32_MIN : INT32_MAX;
    result[i] = __builtin_fabsf(x[i]) < 0x1p31F ? (int32_t)__builtin_rintf(x[i]) : end;
  }
  return result;
}

INTEGERS(OF_TWO, vadd, BITS(a) + BITS(b))
INTEGERS(OF_TWO, vsub, BITS(a) - BITS(b))
INTEGERS(OF_TWO, vrsub, BITS(b) - BITS(a))
INTEGERS(OF_TWO, vmul, BITS(a) * BITS(b))
INTEGERS(OF_TWO, vand, (a & b))
INTEGERS(OF_TWO, vor, a | b)
INTEGERS(OF_TWO, vxor, a ^ b)
INTEGERS(OF_TWO, vsll, BITS(a) << (BITS(b) & 31))
INTEGERS(OF_THREE, vmacc, (BITS(a) * BITS(b)) + BITS(d))
INTEGERS(OF_THREE, vmadd, (BITS(d) * BITS(b)) + BITS(a))
SIGNED(OF_TWO, vsra, a >> (b & 31))
SIGNED(OF_TWO, vmulh, high_halves(a, b))
SIGNED(OF_TWO, vmin, BLEND(vint32_t, a < b, a, b))
SIGNED(OF_TWO, vmax, BLEND(vint32_t, a > b, a, b))
UNSIGNED(OF_TWO, vsrl, a >> (b & 31))
UNSIGNED(OF_TWO, vminu, BLEND(vuint32_t, a < b, a, b))
UNSIGNED(OF_TWO, vmaxu, BLEND(vuint32_t, a > b, a, b))

FLOATS(OF_TWO, vfadd, canonical(a + b))
FLOATS(OF_TWO, vfsub, canonical(a - b))
FLOATS(OF_TWO, vfrsub, canonical(b - a))
FLOATS(OF_TWO, vfmul, canonical((a * b)))
FLOATS(OF_TWO, vfdiv, canonical(a / b))
FLOATS(OF_TWO, vfrdiv, canonical(b / a))
FLOATS(OF_TWO, vfmin, least(a, b))
FLOATS(OF_TWO, vfmax, canonical(-least(-a, -b)))
FLOATS(OF_TWO, vfsgnj, (BITS(a) & ~SIGN) | (BITS(b) & SIGN))
FLOATS(OF_TWO, vfsgnjx, BITS(a) ^ (BITS(b) & SIGN))
FLOATS(OF_THREE, vfmacc, fused(a, b, d))
FLOATS(OF_THREE, vfmsac, fused(a, b, -d))
FLOATS(OF_THREE, vfnmsac, fused(-a, b, d))
FLOATS(OF_THREE, vfmadd, fused(d, b, a))
FLOATS(OF_THREE, vfmsub, fused(d, b, -a))
FLOATS(OF_THREE, vfnmsub, fused(-d, b, a))

#define host_vfabs_v_f32(x, vl) ((vfloat32_t)(BITS(x) & ~SIGN))
#define host_vfneg_v_f32(x, vl) ((vfloat32_t)(BITS(x) ^ SIGN))
#define host_vfcvt_f_x_v_f32(x, vl) __builtin_convertvector(x, vfloat32_t)
#define host_vfcvt_x_f_v_i32(x, vl) nearest_integers(x)
#define host_vfsqrt_v_f32(x, vl) square_roots(x)
#define host_vfclass_v_u32(x, vl) classes(x)
#define host_vfrec7_v_f32(x, vl) reciprocal_estimates(x)

#endif  // HOST_RISCV_VECTOR_H
