// Divides an image of few rows and many channels among a call's parts.

#ifndef RVVK_CHANNEL_SPLIT_H
#define RVVK_CHANNEL_SPLIT_H

#include "rvvk_extents.h"

enum { RVVK_CHANNELS_TOGETHER = 32 };  // a part's channels start at a multiple of this

// The parts form teams, each with channels of its own. `team` is for sharing their rows.
typedef struct {
  rvvk_range channels;
  rvvk_work team;
} rvvk_channel_split;

// Takes the number of teams that leaves the busiest part least to do. Starting on a row, or on some
// channels, counts as one more.
static inline rvvk_channel_split rvvk_split_channels(const rvvk_work *work, size_t rows,
                                                     size_t channels) {
  enum { MOST_TEAMS = 64 };
  if (work == NULL || work->parts <= 1) {
    return (rvvk_channel_split){.channels = {0, channels}};
  }
  const size_t pieces = (channels + RVVK_CHANNELS_TOGETHER - 1) / RVVK_CHANNELS_TOGETHER;
  const size_t most = RVVK_MIN(RVVK_MIN(work->parts, pieces), MOST_TEAMS);
  size_t teams = 1, least = SIZE_MAX;
  for (size_t count = 1; count <= most; count++) {
    if (work->parts % count == 0) {
      const size_t cost = ((rows - 1) / (work->parts / count) + 2) * ((pieces - 1) / count + 2);
      teams = cost < least ? count : teams;
      least = RVVK_MIN(cost, least);
    }
  }
  const rvvk_range own =
      rvvk_share(&(rvvk_work){.part = work->part % teams, .parts = teams}, pieces);
  return (rvvk_channel_split){
      {own.begin * RVVK_CHANNELS_TOGETHER, RVVK_MIN(own.end * RVVK_CHANNELS_TOGETHER, channels)},
      {.part = work->part / teams, .parts = work->parts / teams}};
}

#endif  // RVVK_CHANNEL_SPLIT_H
