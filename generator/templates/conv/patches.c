#include "rvvk_conv_patches.h"

enum { RVVK_SHORTEST_RUN = 8 };  // in steps of K. A shorter one costs more to find than to gather.

size_t rvvk_plan_patches(rvvk_patches *p, size_t wanted_depth) {
  const rvvk_convolution *conv = p->call->conv;
  const rvvk_packing *packing = p->call->format->weights;
  const size_t inputs = conv->in_channels / conv->groups, row = conv->width.kernel * inputs;
  // With few channels, as in an image, a run is a whole row of the window.
  p->taps = conv->groups == 1 && conv->width.dilation == 1 && row <= RVVK_CONV_DEPTH / 2
                ? conv->width.kernel
                : 1;
  p->run = p->taps * inputs;
  if (conv->layout != RVVK_NHWC || p->run < RVVK_SHORTEST_RUN ||
      p->run % packing->block_steps != 0) {
    p->taps = p->run = 0;
  }
  if (p->taps == 1) {
    p->depth = RVVK_MIN(rvvk_whole_blocks(packing, RVVK_MIN(wanted_depth, RVVK_LONGEST_RUN)), p->k);
    return 0;
  }
  p->depth = RVVK_MIN(
      RVVK_MAX(rvvk_whole_blocks(packing, RVVK_MIN(wanted_depth, RVVK_CONV_DEPTH)), p->run), p->k);
  return p->depth;
}

// Writes steps `step` to `step + depth` of the patches of `pixels`.
static void patches_gather(const rvvk_patches *p, rvvk_range pixels, size_t step, size_t depth,
                           char *patches) {
  const rvvk_convolution *conv = p->call->conv;
  const rvvk_conv_axis *h = &conv->height, *w = &conv->width;
  const bool channels_last = conv->layout == RVVK_NHWC;
  const size_t inputs = conv->in_channels / conv->groups, size = p->call->format->activation_size;
  const size_t input_stride = channels_last ? conv->in_channels : 1;
  rvvk_patch_copy copy = {.to_stride = depth,
                          .pixel_stride = w->stride * input_stride,
                          .channel_stride = channels_last ? 1 : h->input * w->input,
                          .padding = p->padding};
  for (size_t done = 0; done < depth; done += copy.channels) {
    const size_t tap = (step + done) / inputs, channel = (step + done) % inputs;
    const size_t tap_row = tap / w->kernel, tap_column = tap % w->kernel;
    const size_t inside = rvvk_first_reaching(w, tap_column, 0, 0, w->output);
    const size_t past = rvvk_first_reaching(w, tap_column, w->input, inside, w->output);
    copy.channels = RVVK_MIN(inputs - channel, depth - done);
    size_t row = pixels.begin / w->output, column = pixels.begin % w->output;
    // Each run of pixels is wholly in the input or wholly in the padding.
    for (size_t pixel = pixels.begin; pixel < pixels.end; pixel += copy.pixels) {
      const size_t input_row = rvvk_input_under(h, row, tap_row);
      const size_t end = column < inside ? inside : column < past ? past : w->output;
      copy.pixels = RVVK_MIN(end - column, pixels.end - pixel);
      copy.to = patches + ((pixel - pixels.begin) * depth + done) * size;
      copy.from = NULL;
      if (input_row < h->input && inside <= column && column < past) {
        const size_t position = input_row * w->input + rvvk_input_under(w, column, tap_column);
        copy.from = p->x + (position * input_stride + channel * copy.channel_stride) * size;
      }
      p->call->copy(&copy);
      row += end == w->output;
      column = end == w->output ? 0 : end;
    }
  }
}

// Puts together in `copy` a run that is at least partly in the padding. Its first tap is input
// `column` of `line`.
static const void *patches_at_edge(const rvvk_patches *p, const char *line, int64_t column,
                                   size_t pixel_bytes, char *copy) {
  const rvvk_convolution *conv = p->call->conv;
  const int64_t first = RVVK_MAX(column, 0),
                past = RVVK_MIN(column + (int64_t)p->taps, (int64_t)conv->width.input);
  if (past <= first) {
    return p->padding;
  }
  const size_t before = (size_t)(first - column) * conv->in_channels,
               count = (size_t)(past - first) * conv->in_channels;
  if (p->call->pad != NULL) {
    p->call->pad(copy, p->run, before, line + (size_t)first * pixel_bytes, count);
  } else {
    memcpy(copy, p->padding, p->run);
    memcpy(copy + before, line + (size_t)first * pixel_bytes, count);
  }
  return copy;
}

// The last address is past the input, so it counts in integers.
static void patches_count_off(const void **starts, size_t count, const void *first, size_t stride) {
  enum { UNROLLED = 8 };
  uintptr_t from = (uintptr_t)first;
  const void **const end = starts + count;
  // NOLINTBEGIN(performance-no-int-to-ptr)
  for (const void **const whole = end - count % UNROLLED; starts != whole; starts += UNROLLED) {
#pragma GCC unroll 8
    for (size_t i = 0; i < UNROLLED; i++, from += stride) {
      starts[i] = (const void *)from;
    }
  }
  for (; starts != end; from += stride) {
    *starts++ = (const void *)from;
  }
  // NOLINTEND(performance-no-int-to-ptr)
}

// Where a run lies in the window, and the outputs of a row for which all of it is in the input.
typedef struct {
  size_t row, column, channel;
  rvvk_range inside;
} patches_run;

// Notes where the run starts for `count` pixels from `row` and `column` on. Each has room for it in
// `copies`.
static void patches_locate(const rvvk_patches *p, const patches_run *run, size_t row, size_t column,
                           size_t count, const void **starts, char *copies) {
  const rvvk_convolution *conv = p->call->conv;
  const rvvk_conv_axis *h = &conv->height, *w = &conv->width;
  const size_t size = p->call->format->activation_size, pixel_bytes = conv->in_channels * size;
  for (size_t done = 0; done < count; row++, column = 0) {
    const size_t input_row = rvvk_input_under(h, row, run->row),
                 end = RVVK_MIN(w->output, column + count - done);
    if (input_row >= h->input || w->input == 0) {
      patches_count_off(starts + done, end - column, p->padding, 0);
      done += end - column;
      continue;
    }
    const char *line = p->x + input_row * w->input * pixel_bytes + run->channel * size;
    for (size_t some; column < end; column += some, done += some) {
      const size_t input_column = rvvk_input_under(w, column, run->column);
      some = 1;
      if (run->inside.begin <= column && column < run->inside.end) {
        some = RVVK_MIN(run->inside.end, end) - column;
        patches_count_off(starts + done, some, line + input_column * pixel_bytes,
                          w->stride * pixel_bytes);
      } else if (p->taps == 1) {
        starts[done] = p->padding;
      } else {
        starts[done] = patches_at_edge(p, line, (int64_t)input_column, pixel_bytes,
                                       copies + done * p->run * size);
      }
    }
  }
}

static void patches_locate_runs(const rvvk_patches *p, rvvk_range pixels, const rvvk_block *block,
                                const void **starts, char *copies) {
  const rvvk_conv_axis *w = &p->call->conv->width;
  const size_t count = pixels.end - pixels.begin, row = pixels.begin / w->output,
               column = pixels.begin - row * w->output;
  patches_run run = {0};
  if (block->step > 0) {
    const size_t tap = block->step / p->run * p->taps;
    run = (patches_run){
        .row = tap / w->kernel, .column = tap % w->kernel, .channel = block->step % p->run};
  }
  for (size_t i = 0; i < block->runs; i++) {
    if (i == 0 || p->taps < w->kernel) {
      run.inside.begin = rvvk_first_reaching(w, run.column, 0, 0, w->output);
      run.inside.end =
          rvvk_first_reaching(w, run.column + p->taps - 1, w->input, run.inside.begin, w->output);
    }
    char *own = p->taps > 1 ? copies + i * count * p->run * p->call->format->activation_size : NULL;
    patches_locate(p, &run, row, column, count, starts + i * count, own);
    run.column += p->taps;
    run.row += run.column == w->kernel;
    run.column = run.column == w->kernel ? 0 : run.column;
  }
}

void rvvk_find_patches(const rvvk_patches *p, rvvk_range pixels, rvvk_block *block,
                       const void **starts, char *scratch) {
  const size_t count = pixels.end - pixels.begin, size = p->call->format->activation_size,
               left = p->k - block->step;
  block->a = starts;
  block->a_stride = count;
  block->runs = 1;
  if (p->run == 0) {
    block->depth = RVVK_MIN(p->depth, left);
    patches_gather(p, pixels, block->step, block->depth, scratch);
    for (size_t i = 0; i < count; i++) {
      starts[i] = left > 0 ? scratch + i * block->depth * size : (const char *)p->padding;
    }
    return;
  }
  // Divisions are slow, and a stem's blocks are short.
  block->depth = RVVK_MIN(p->depth, p->run - (block->step > 0 ? block->step % p->run : 0));
  const size_t most = RVVK_MIN(RVVK_MIN(p->depth, left), RVVK_CONV_RUNS * p->run);
  for (size_t steps = 2 * p->run; block->depth == p->run && steps <= most; steps += p->run) {
    block->runs++;
  }
  patches_locate_runs(p, pixels, block, starts, scratch);
}
