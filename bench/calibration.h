// The benchmarks from which `rvvtune calibrate` infers a core's figures.

#ifndef CALIBRATION_H
#define CALIBRATION_H

#include <stddef.h>

enum { LINE_BYTES = 64, CHASES = 16, BURST_BYTES = 4096 };
// Longer accesses would hide from a copy what it costs to mix reads with writes.
enum { CHUNK_BYTES = 256 };

// `data` is laid out as the job asks. Each benchmark says what it counts, and what its knob sets.
typedef void benchmark(unsigned char *data, size_t count, size_t knob);

// In sweeps.c. Unless it says otherwise, each goes `knob` times over `count` bytes.
benchmark read_lines, write_lines, copy_lines;
// Once, a line at a time from each of `knob` parts.
benchmark read_streams;
// Once, in bursts that are `knob` additions apart. The second reads one burst over and over.
benchmark read_bursts, reread_burst;
// Once round the cycle of pointers; the second in CHASES places at once.
benchmark chase_lines, chase_lines_together;
// Touches each page of `count` bytes, and then follows `knob` pointers.
benchmark chase_ring;

#endif  // CALIBRATION_H
