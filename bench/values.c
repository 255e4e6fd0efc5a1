// Random inputs, and half precision that owes nothing to the code under test.

#include <math.h>
#include <string.h>

#include "harness.h"
#include "job.h"

uint64_t random_state;

void seed_random(uint64_t seed) { random_state = seed; }

double random_between(double low, double high) {
  return low + ((high - low) * random_bits() * 0x1p-32);
}

double half_value(uint16_t half) {
  const unsigned exponent = (half >> 10) & 31;
  const unsigned fraction = half & 1023;
  double magnitude = fraction ? NAN : INFINITY;
  if (exponent < 31) {
    magnitude = 0x1p-24 * (double)(exponent ? (1024ULL + fraction) << (exponent - 1) : fraction);
  }
  return half >> 15 ? -magnitude : magnitude;
}

uint16_t nearest_half(double value) {
  const unsigned sign = signbit(value) ? 0x8000 : 0;
  const double magnitude = fabs(value);
  if (!(magnitude < 65520)) {
    return isnan(value) ? 0x7e00 : (uint16_t)(sign | 0x7c00);
  }
  const int binade = magnitude < 0x1p-14 ? 0 : ilogb(magnitude) + 14;
  const long steps = lrint(magnitude * (double)(1L << 40 >> binade) * 0x1p-16);
  return (uint16_t)(sign | (unsigned)(((long)binade << 10) + steps));
}

void repeat_to_fill(void *buffer, size_t filled, size_t bytes) {
  for (; filled < bytes; filled *= 2) {
    memcpy((char *)buffer + filled, buffer, bytes - filled < filled ? bytes - filled : filled);
  }
}

void fill_floats(void *buffer, size_t count, size_t element_bytes, double low, double high) {
  enum { PERIOD = 61 };
  size_t filled = 0;
  for (; filled < count && filled < PERIOD; filled++) {
    const double value = random_between(low, high);
    if (element_bytes == sizeof(float)) {
      ((float *)buffer)[filled] = (float)value;
    } else {
      ((uint16_t *)buffer)[filled] = nearest_half(value);
    }
  }
  repeat_to_fill(buffer, filled * element_bytes, count * element_bytes);
}
