// A row of A is the patch of an output pixel. Where groups of patches are evenly spaced runs of the
// input, they are rearranged from there. The others are first gathered in L1, a few at a time.

#include "rvvk_conv_outputs.h"
#include "rvvk_conv_plan.h"
#include "rvvk_ime_conv.h"

enum {
  RVVK_IME_GATHERED_ROWS = 32,
  RVVK_IME_GATHERED_STEPS = RVVK_IME_GATHERED_BYTES / RVVK_IME_LARGEST_GROUP,
};

typedef struct {
  rvvk_plan plan;
  const rvvk_conv_call *call;
  rvvk_rectangle own;  // this part's outputs of one group of one image
  size_t image, x_at;  // and where their inputs start in x
  size_t inputs, pixel_stride, channel_stride;
  size_t group;                            // of rows that share a register, a power of two
  bool joins_taps;                         // a row of the window is one run of the input
  bool has_whole_runs;                     // and is whole operands of vmadot
  bool is_pointwise;                       // a pixel's patch is that pixel of the input
  rvvk_range rows_inside, columns_inside;  // the outputs whose windows have no tap in the padding
  unsigned char padding;
  size_t a_depth;
} ime_conv_plan;

typedef struct {
  size_t row, column;
} ime_conv_pixel;

static inline void ime_conv_advance(const ime_conv_plan *p, ime_conv_pixel *at, size_t pixels) {
  const size_t width = p->call->conv->width.output;
  for (at->column += pixels; at->column >= width; at->column -= width) {
    at->row++;
  }
}

static inline const char *ime_conv_input(const ime_conv_plan *p, size_t row, size_t column) {
  const size_t pixel = row * p->call->conv->width.input + column;
  return (const char *)p->call->x + p->x_at + pixel * p->pixel_stride;
}

// The taps of an output's window that lie in the input.
static inline rvvk_range ime_conv_taps(const rvvk_conv_axis *axis, size_t output) {
  rvvk_range taps = {0, axis->kernel};
  while (taps.begin < taps.end && rvvk_input_under(axis, output, taps.begin) >= axis->input) {
    taps.begin++;
  }
  while (taps.begin < taps.end && rvvk_input_under(axis, output, taps.end - 1) >= axis->input) {
    taps.end--;
  }
  return taps;
}

// Where channels are not side by side, there is one line.
static inline void ime_conv_copy(const ime_conv_plan *p, const rvvk_ime_runs *runs) {
  if (p->channel_stride == 1) {
    rvvk_ime_tiling_of(&p->plan)->copy_runs(runs);
  } else {
    p->call->copy(&(rvvk_patch_copy){.to = runs->to,
                                     .to_stride = runs->to_pixel,
                                     .from = runs->from,
                                     .pixels = runs->pixels,
                                     .pixel_stride = runs->from_pixel,
                                     .channels = runs->length,
                                     .channel_stride = p->channel_stride});
  }
}

// Writes those steps of the patches of some pixels of one row, whose windows are clipped alike.
static void ime_conv_gather_alike(const ime_conv_plan *p, ime_conv_pixel at, size_t pixels,
                                  rvvk_range steps, char *to) {
  const rvvk_conv_axis *h = &p->call->conv->height, *w = &p->call->conv->width;
  const rvvk_range down = ime_conv_taps(h, at.row), across = ime_conv_taps(w, at.column);
  const size_t depth = rvvk_length(steps);
  if (rvvk_length(down) < h->kernel || rvvk_length(across) < w->kernel) {
    memset(to, p->padding, pixels * depth);
  }
  // Where no step is left out, one copy takes every line of a window.
  const size_t joined = p->joins_taps ? rvvk_length(across) : 1;
  const size_t lines = p->channel_stride == 1 && depth == p->plan.weights.k ? rvvk_length(down) : 1;
  for (size_t i = down.begin; i < down.end; i += lines) {
    for (size_t j = across.begin; j < across.end; j += joined) {
      const size_t first = (i * w->kernel + j) * p->inputs;
      const size_t begin = RVVK_MAX(first, steps.begin);
      const size_t end = RVVK_MIN(first + joined * p->inputs, steps.end);
      if (begin < end) {
        const char *tap =
            ime_conv_input(p, rvvk_input_under(h, at.row, i), rvvk_input_under(w, at.column, j));
        ime_conv_copy(p, &(rvvk_ime_runs){.from = tap + (begin - first) * p->channel_stride,
                                          .to = to + (begin - steps.begin),
                                          .length = end - begin,
                                          .lines = lines,
                                          .from_line = h->dilation * w->input * p->pixel_stride,
                                          .to_line = w->kernel * p->inputs,
                                          .pixels = pixels,
                                          .from_pixel = w->stride * p->pixel_stride,
                                          .to_pixel = depth});
      }
    }
  }
}

// How many pixels from this one on have no column of their windows in the padding.
static inline size_t ime_conv_inside(const ime_conv_plan *p, ime_conv_pixel at) {
  const rvvk_range inside = p->columns_inside;
  return inside.begin <= at.column && at.column < inside.end ? inside.end - at.column : 0;
}

// How many of so many pixels, in whole groups, can be rearranged from where they lie.
static inline size_t ime_conv_in_place(const ime_conv_plan *p, ime_conv_pixel at, size_t pixels) {
  const bool can =
      p->has_whole_runs && p->rows_inside.begin <= at.row && at.row < p->rows_inside.end;
  return can ? RVVK_MIN(ime_conv_inside(p, at), pixels) & -p->group : 0;
}

// Rearranges those steps of such pixels' patches, a line of the window at a time.
static void ime_conv_narrow_in_place(const ime_conv_plan *p, ime_conv_pixel at, size_t pixels,
                                     rvvk_range steps, char *to, size_t to_stride) {
  const rvvk_conv_axis *h = &p->call->conv->height, *w = &p->call->conv->width;
  const size_t run = w->kernel * p->inputs, column = rvvk_input_under(w, at.column, 0);
  for (size_t i = 0; i < h->kernel; i++) {
    const size_t begin = RVVK_MAX(i * run, steps.begin), end = RVVK_MIN((i + 1) * run, steps.end);
    if (begin < end) {
      const char *line = ime_conv_input(p, rvvk_input_under(h, at.row, i), column);
      rvvk_ime_tiling_of(&p->plan)->narrow(line + (begin - i * run), w->stride * p->pixel_stride,
                                           pixels, end - begin,
                                           to + (begin - steps.begin) * p->group, to_stride);
    }
  }
}

// The same for any pixels, by way of the scratch that was reserved.
static void ime_conv_gather(const ime_conv_plan *p, ime_conv_pixel at, size_t pixels,
                            rvvk_range steps, char *to, size_t to_stride) {
  const rvvk_plan *plan = &p->plan;
  char *patches = plan->scratch + plan->scratch_size - RVVK_IME_SLACK - RVVK_IME_GATHERED_BYTES;
  const size_t depth = rvvk_length(steps);
  for (size_t done = 0, alike; done < pixels; done += alike) {
    alike = RVVK_MIN(RVVK_MAX(ime_conv_inside(p, at), 1), pixels - done);
    ime_conv_gather_alike(p, at, alike, steps, patches + done * depth);
    ime_conv_advance(p, &at, alike);
  }
  rvvk_ime_tiling_of(plan)->narrow(patches, depth, pixels, depth, to, to_stride);
}

// Rearranges at most RVVK_IME_GATHERED_STEPS of the block's patches.
static void ime_conv_narrow(const ime_conv_plan *p, const rvvk_block *block, rvvk_range steps,
                            char *a) {
  const size_t width = p->call->conv->width.output;
  const size_t most =
      RVVK_MIN(RVVK_IME_GATHERED_BYTES / rvvk_length(steps), RVVK_IME_GATHERED_ROWS);
  ime_conv_pixel at = {block->row / width, block->row % width};
  const size_t row_bytes = block->a_stride / p->group;
  for (size_t row = 0, pixels; row < block->rows; row += pixels) {
    const size_t left = block->rows - row;
    char *to = a + row * row_bytes;
    pixels = ime_conv_in_place(p, at, left);
    if (pixels > 0) {
      ime_conv_narrow_in_place(p, at, pixels, steps, to, block->a_stride);
      ime_conv_advance(p, &at, pixels);
      continue;
    }
    const ime_conv_pixel first = at;
    do {
      pixels += p->group;
      ime_conv_advance(p, &at, p->group);
    } while (pixels < left && pixels + p->group <= most &&
             ime_conv_in_place(p, at, left - pixels) == 0);
    ime_conv_gather(p, first, RVVK_MIN(pixels, left), steps, to, block->a_stride);
  }
}

static size_t ime_conv_prepare_a(rvvk_plan *plan, rvvk_block *block) {
  const ime_conv_plan *p = (const ime_conv_plan *)plan;
  const size_t begin = block->step, end = RVVK_MIN(begin + p->a_depth, plan->weights.k);
  char *a = rvvk_point_at_ime_a(plan, block, p->a_depth);
  if (p->is_pointwise) {
    rvvk_ime_tiling_of(plan)->narrow(ime_conv_input(p, 0, block->row) + begin, p->pixel_stride,
                                     block->rows, end - begin, a, block->a_stride);
    return end;
  }
  for (size_t step = begin; step < end; step += RVVK_IME_GATHERED_STEPS) {
    const rvvk_range steps = {step, RVVK_MIN(step + RVVK_IME_GATHERED_STEPS, end)};
    ime_conv_narrow(p, block, steps, a + (step - begin) * p->group);
  }
  return end;
}

// The epilogue for channels first.
static void ime_conv_store_channels(rvvk_plan *plan, rvvk_block *block) {
  const ime_conv_plan *p = (const ime_conv_plan *)plan;
  const rvvk_conv_outputs outputs = {block->c,    p->image,       block->row,
                                     block->rows, block->channel, block->width};
  rvvk_store_channels(p->call, &outputs, RVVK_APPLIES_NOTHING);
}

static void ime_conv_plan_item(rvvk_plan *plan) {
  ime_conv_plan *p = (ime_conv_plan *)plan;
  const rvvk_convolution *conv = p->call->conv;
  const rvvk_packing *packing = plan->format->weights;
  plan->rectangle = p->own;
  const size_t n = plan->split.n, group = plan->rectangle.item % conv->groups;
  const char *packed = (const char *)p->call->packed + group * rvvk_group_bytes(packing, conv);
  p->image = plan->rectangle.item / conv->groups;
  p->x_at = p->image * conv->in_channels * conv->height.input * conv->width.input +
            group * p->inputs * p->channel_stride;
  p->padding = (unsigned char)packed[rvvk_section_offset(packing, n, packing->sections - 1)];
  plan->weights = rvvk_open_weights(packed, packing, n, rvvk_patch_size(conv));
  plan->channel = group * n;
  plan->c = (char *)p->call->y + p->image * plan->split.m * conv->out_channels + plan->channel;
  p->a_depth = rvvk_plan_ime_blocks(plan, RVVK_IME_GATHERED_BYTES);
}

// Runs this part's share of `shared`, whose items may be several groups, a group at a time.
static void ime_conv_run_share(ime_conv_plan *p, const rvvk_conv_plan *shared) {
  const rvvk_pieces *split = &shared->plan.split;
  const size_t groups = p->call->conv->groups, items = rvvk_divide_up(groups, shared->merged);
  rvvk_outputs_of_part share = rvvk_share_outputs(split, p->call->work);
  for (rvvk_rectangle taken; rvvk_take_rectangle(split, &share, &taken);) {
    const size_t first = taken.item % items * shared->merged;
    for (size_t group = first; group < RVVK_MIN(first + shared->merged, groups); group++) {
      p->own = (rvvk_rectangle){taken.item / items * groups + group, taken.rows,
                                shared->merged > 1 ? (rvvk_range){0, shared->n} : taken.columns};
      rvvk_drive(&p->plan, ime_conv_plan_item);
    }
  }
}

rvvk_status rvvk_run_ime_convolution(const rvvk_conv_call *call, const rvvk_tiling *tiles) {
  const rvvk_convolution *conv = call->conv;
  const rvvk_conv_axis *h = &conv->height, *w = &conv->width;
  const bool channels_last = conv->layout == RVVK_NHWC;
  rvvk_conv_plan shared;
  if (!rvvk_split_convolution(&shared, call, tiles)) {
    return RVVK_BAD_WEIGHTS;
  }
  rvvk_work whole = call->work != NULL ? *call->work : (rvvk_work){0};
  whole.part = whole.parts = 0;
  const bool joins_taps = channels_last && conv->groups == 1 && w->dilation == 1;
  const size_t group = ((const rvvk_ime_tiling *)tiles)->group, operand_steps = 2 * group;
  ime_conv_plan p = {
      .plan = {.format = call->format,
               .tiling = tiles,
               .work = &whole,
               .split = {.items = 1, .m = shared.plan.split.m, .n = shared.n},
               .prepare_a = ime_conv_prepare_a,
               .epilogue = channels_last ? NULL : ime_conv_store_channels,
               .c_stride = conv->out_channels},
      .call = call,
      .inputs = conv->in_channels / conv->groups,
      .pixel_stride = channels_last ? conv->in_channels : 1,
      .channel_stride = channels_last ? 1 : h->input * w->input,
      .group = group,
      .joins_taps = joins_taps,
      .has_whole_runs = joins_taps && w->kernel * conv->in_channels % operand_steps == 0,
      .is_pointwise =
          channels_last && conv->in_channels > 0 && rvvk_is_pointwise(h) && rvvk_is_pointwise(w),
      .rows_inside = rvvk_outputs_inside(h),
      .columns_inside = rvvk_outputs_inside(w),
  };
  ime_conv_run_share(&p, &shared);
  return RVVK_OK;
}
