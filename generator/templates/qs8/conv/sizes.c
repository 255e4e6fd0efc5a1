#include "rvvk_conv_filter.h"
#include "rvvk_format_qs8.h"

size_t rvvk_qs8_conv_packed_size(const rvvk_convolution *conv) {
  return rvvk_check_convolution(conv) == RVVK_OK
             ? conv->groups * rvvk_group_bytes(&RVVK_QS8_WEIGHTS, conv)
             : 0;
}

size_t rvvk_qs8_conv_scratch_size(const rvvk_convolution *conv) {
  if (rvvk_check_convolution(conv) != RVVK_OK) {
    return 0;
  }
  const size_t rows = RVVK_MIN(conv->height.output * conv->width.output, RVVK_CONV_ROWS);
  const size_t columns = RVVK_MIN(conv->out_channels / conv->groups, RVVK_CONV_COLUMNS);
  const size_t steps = RVVK_MIN(rvvk_patch_size(conv), RVVK_LONGEST_RUN);
  const size_t padding_of_sums =
      RVVK_PADDED_COLUMNS * (rows + columns + RVVK_PADDED_COLUMNS) * RVVK_SUM_SIZE;
  const size_t copies = 2 * RVVK_PACKED_ALIGNMENT + rvvk_narrowed_bytes(rows, steps) +
                        rvvk_narrowed_bytes(columns, steps);
  return rvvk_convolution_scratch_size(&RVVK_QS8_FORMAT, conv) + padding_of_sums + copies;
}
