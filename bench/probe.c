// Describes each CPU of a board, in lines of "rvvtune1 CPU core KEY=NUMBER...". Before them come
// "rvvtune1 0 kernel RELEASE" and, if one gives itself away, "rvvtune1 0 emulator SIGN".

#define _GNU_SOURCE
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "ime.h"
#include "platform.h"
#include "rvvk_cpu.h"

// The first line of a file about the CPU in sysfs; empty if there is none.
static const char *sysfs(int cpu, const char *file) {
  static char text[128];
  snprintf(text, sizeof text, "/sys/devices/system/cpu/cpu%d/%s", cpu, file);
  FILE *stream = fopen(text, "r");
  if (!stream || !fgets(text, sizeof text, stream)) {
    text[0] = '\0';
  }
  if (stream) {
    fclose(stream);
  }
  return text;
}

static const char *cache_fact(int cpu, int index, const char *fact) {
  char file[64];
  snprintf(file, sizeof file, "cache/index%d/%s", index, fact);
  return sysfs(cpu, file);
}

static long data_cache_kib(int cpu, long level) {
  for (int index = 0; index < 8; index++) {
    if (strtol(cache_fact(cpu, index, "level"), NULL, 10) == level &&
        cache_fact(cpu, index, "type")[0] != 'I') {
      return strtol(cache_fact(cpu, index, "size"), NULL, 10);
    }
  }
  return 0;
}

// A governor may hold the CPU to one speed, or below its highest. 0 without cpufreq.
static long khz_under_load(int cpu) {
  static const char *const files[] = {"cpufreq/scaling_setspeed", "cpufreq/scaling_max_freq",
                                      "cpufreq/cpuinfo_max_freq"};
  long khz = 0;
  for (size_t i = 0; !khz && i < sizeof files / sizeof *files; i++) {
    khz = strtol(sysfs(cpu, files[i]), NULL, 10);
  }
  return khz;
}

// For boards without cpufreq. Each of these additions waits a cycle for the one before.
static long measure_khz(void) {
  enum { ROUNDS = 100000, ADDITIONS = 100 };
  long sum = 1;
  const uint64_t start = platform_now().running_ns;
  for (int round = 0; round < ROUNDS; round++) {
    __asm__ volatile(".rept 100\nadd %0, %0, %0\n.endr" : "+r"(sum));
  }
  return (long)(1000000ULL * ROUNDS * ADDITIONS / (platform_now().running_ns - start + 1));
}

// The start of a file; empty if there is none.
static const char *start_of(const char *path) {
  static char text[2048];
  FILE *stream = fopen(path, "r");
  text[stream ? fread(text, 1, sizeof text - 1, stream) : 0] = '\0';
  if (stream) {
    fclose(stream);
  }
  return text;
}

static const char *sign_of_emulator(void) {
  // qemu-user passes on the host's file, or from 8.1 makes one up.
  const char *cpuinfo = start_of("/proc/cpuinfo");
  if (strstr(cpuinfo, "qemu")) {
    return "/proc/cpuinfo names qemu";
  }
  if (cpuinfo[0] && !strstr(cpuinfo, "rv64")) {
    return "/proc/cpuinfo describes another architecture";
  }
  if (strstr(start_of("/proc/device-tree/model"), "qemu") ||
      strstr(start_of("/sys/class/dmi/id/sys_vendor"), "QEMU")) {
    return "the machine is qemu's";
  }
  enum { SPIKE = 5, QEMU = 42 };  // in the registry of open-source architecture IDs
  uint64_t ids[3];
  rvvk_cpu_ids(rvvk_current_cpu(), ids);
  return ids[1] == SPIKE || ids[1] == QEMU ? "marchid is an emulator's" : NULL;
}

static void describe_system(void) {
  struct utsname system;
  if (uname(&system) == 0) {
    printf("\nrvvtune1 0 kernel %s %s\n", system.sysname, system.release);
  }
  const char *sign = sign_of_emulator();
  if (sign) {
    printf("\nrvvtune1 0 emulator %s\n", sign);
  }
}

static int cpu;
static bool allowed;

static void give_up(int number) { _exit(number); }

// Where vmadot traps, SpacemiT's Linux retries it on CPUs 0 to 3, and for ever if those are barred.
static void try_ime(void) {
  signal(SIGILL, give_up);
  _exit(!(ime_multiplies() && platform_is_on(cpu)));
}

// Another vendor may have given its encoding another meaning.
static bool has_ime(uint64_t vendor) {
  enum { SPACEMIT = 0x710, PATIENCE_MS = 1000 };
  const unsigned vlen = vendor == SPACEMIT ? rvvk_cpu_vlen() : 0;
  return (vlen == 256 || vlen == 1024) && !platform_isolate(try_ime, PATIENCE_MS);
}

static void describe(void) {
  const bool reachable = allowed && platform_pin(cpu);
  uint64_t ids[3];
  rvvk_cpu_ids(cpu, ids);
  const bool ime = reachable && has_ime(ids[0]);
  const long khz = khz_under_load(cpu);
  printf("\nrvvtune1 %d core mvendorid=%" PRIu64 " marchid=%" PRIu64 " mimpid=%" PRIu64, cpu,
         ids[0], ids[1], ids[2]);
  printf(" reachable=%d vlen=%u hwprobe=%" PRIu64, reachable, reachable ? rvvk_cpu_vlen() : 0,
         rvvk_cpu_extensions());
  printf(" ime=%d l1d_kib=%ld l2_kib=%ld khz=%ld\n", ime, data_cache_kib(cpu, 1),
         data_cache_kib(cpu, 2), khz || !reachable ? khz : measure_khz());
}

int main(void) {
  describe_system();
  // taskset or a batch system may have chosen the CPUs, and that choice stands.
  cpu_set_t chosen;
  CPU_ZERO(&chosen);
  sched_getaffinity(0, sizeof chosen, &chosen);
  const long count = sysconf(_SC_NPROCESSORS_CONF);
  for (cpu = 0; cpu < RVVK_MAX_CPUS; cpu++) {
    allowed = CPU_ISSET(cpu, &chosen);
    if (allowed || (cpu < count && sysfs(cpu, "online")[0] != '0')) {
      // A process of its own, because vector state cannot move between two VLENs.
      platform_isolate(describe, 0);
    }
  }
  return 0;
}
