#include "rvvk_conv_patches.h"

// In steps of K. A shorter run costs more to find than to gather. A longer row of the window would
// cost more to put together at the image's edge than its taps cost to find.
enum { RVVK_SHORTEST_RUN = 4, RVVK_LONGEST_ROW = 96 };

rvvk_conv_view rvvk_view_of(const rvvk_conv_call *call, size_t image, size_t channel) {
  const rvvk_convolution *conv = call->conv;
  const size_t plane = conv->height.input * conv->width.input;
  rvvk_conv_view view = {.pixel_stride = 1, .channel_stride = plane};
  if (conv->layout == RVVK_NHWC) {
    view = (rvvk_conv_view){.pixel_stride = conv->in_channels, .channel_stride = 1};
  }
  if (plane > 0 && conv->in_channels > 0) {
    const size_t start = image * conv->in_channels * plane + channel * view.channel_stride;
    view.x = (const char *)call->x + start * call->format->activation_size;
  }
  return view;
}

size_t rvvk_plan_patches(rvvk_patches *p, size_t wanted_depth) {
  const rvvk_conv_axis *w = &p->call->conv->width;
  const rvvk_packing *packing = p->call->format->weights;
  // With few channels, as in an image, a run is a whole row of the window.
  const bool is_dense = p->in.pixel_stride == p->inputs && w->dilation == 1;
  p->taps = is_dense && w->kernel * p->inputs <= RVVK_LONGEST_ROW ? w->kernel : 1;
  p->run = p->taps * p->inputs;
  p->depth = RVVK_MIN(rvvk_whole_blocks(packing, wanted_depth), p->k);
  if (p->in.channel_stride != 1 || p->run < RVVK_SHORTEST_RUN ||
      p->run % packing->block_steps != 0) {
    p->taps = p->run = 0;
    return p->depth;
  }
  if (p->taps == 1 && p->run > RVVK_MIN(p->depth, RVVK_LONGEST_RUN)) {
    p->depth = RVVK_MIN(p->depth, rvvk_whole_blocks(packing, RVVK_LONGEST_RUN));
    return 0;
  }
  // Whole runs, in blocks that are as even as they can be.
  if (p->depth < p->k || p->k > RVVK_CONV_RUNS * p->run) {
    const size_t runs = p->k / p->run;
    const size_t most = RVVK_MIN(RVVK_MAX(p->depth / p->run, 1), RVVK_CONV_RUNS);
    p->depth = rvvk_divide_up(runs, rvvk_divide_up(runs, most)) * p->run;
  }
  return p->taps > 1 ? p->depth : 0;
}

// The address of a pixel's first channel.
static const char *patches_pixel(const rvvk_patches *p, size_t row, size_t column) {
  const size_t pixel = row * p->call->conv->width.input + column - p->in.first;
  return p->in.x + pixel * p->in.pixel_stride * p->call->format->activation_size;
}

// Writes steps `step` to `step + depth` of the patches of `pixels`.
static void patches_gather(const rvvk_patches *p, rvvk_range pixels, size_t step, size_t depth,
                           char *patches) {
  const rvvk_convolution *conv = p->call->conv;
  const rvvk_conv_axis *h = &conv->height, *w = &conv->width;
  const size_t inputs = p->inputs, size = p->call->format->activation_size;
  rvvk_patch_copy copy = {.to_stride = depth,
                          .pixel_stride = w->stride * p->in.pixel_stride,
                          .channel_stride = p->in.channel_stride,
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
        copy.from = patches_pixel(p, input_row, rvvk_input_under(w, column, tap_column)) +
                    channel * copy.channel_stride * size;
      }
      p->call->copy(&copy);
      row += end == w->output;
      column = end == w->output ? 0 : end;
    }
  }
}

// Puts together in `copy` a run that is at least partly in the padding. Its first tap is input
// `column` of `row`.
static const void *patches_at_edge(const rvvk_patches *p, size_t row, int64_t column, char *copy) {
  const rvvk_convolution *conv = p->call->conv;
  const int64_t first = RVVK_MAX(column, 0),
                past = RVVK_MIN(column + (int64_t)p->taps, (int64_t)conv->width.input);
  if (past <= first) {
    return p->padding;
  }
  const size_t before = (size_t)(first - column) * p->inputs,
               count = (size_t)(past - first) * p->inputs;
  const char *from = patches_pixel(p, row, (size_t)first);
  if (p->call->pad != NULL) {
    p->call->pad(copy, p->run, before, from, count);
  } else {
    memcpy(copy, p->padding, p->run);
    memcpy(copy + before, from, count);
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
  const size_t size = p->call->format->activation_size, pixel_bytes = p->in.pixel_stride * size;
  for (size_t done = 0; done < count; row++, column = 0) {
    const size_t input_row = rvvk_input_under(h, row, run->row),
                 end = RVVK_MIN(w->output, column + count - done);
    if (input_row >= h->input || w->input == 0) {
      patches_count_off(starts + done, end - column, p->padding, 0);
      done += end - column;
      continue;
    }
    for (size_t some; column < end; column += some, done += some) {
      const size_t input_column = rvvk_input_under(w, column, run->column);
      some = 1;
      if (run->inside.begin <= column && column < run->inside.end) {
        some = RVVK_MIN(run->inside.end, end) - column;
        patches_count_off(starts + done, some,
                          patches_pixel(p, input_row, input_column) + run->channel * size,
                          w->stride * pixel_bytes);
      } else if (p->taps == 1) {
        starts[done] = p->padding;
      } else {
        starts[done] =
            patches_at_edge(p, input_row, (int64_t)input_column, copies + done * p->run * size);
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
  const size_t most = RVVK_MIN(p->depth, left);
  for (size_t steps = 2 * p->run; block->depth == p->run && steps <= most; steps += p->run) {
    block->runs++;
  }
  patches_locate_runs(p, pixels, block, starts, scratch);
}
