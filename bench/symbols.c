#define _GNU_SOURCE
#include "symbols.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *map_own_file(void) {
  const int file = open("/proc/self/exe", O_RDONLY);
  struct stat status;
  if (file < 0 || fstat(file, &status) != 0) {
    return NULL;
  }
  const char *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  return bytes == MAP_FAILED ? NULL : bytes;
}

size_t symbols_between(uintptr_t low, uintptr_t high, struct symbol **found) {
  extern char __executable_start[];  // NOLINT(bugprone-reserved-identifier)
  const char *file = map_own_file();
  if (!file) {
    return 0;
  }
  const Elf64_Ehdr *header = (const void *)file;
  const Elf64_Shdr *sections = (const void *)(file + header->e_shoff);
  const Elf64_Shdr *table = sections;
  while (table < sections + header->e_shnum && table->sh_type != SHT_SYMTAB) {
    table++;
  }
  if (table == sections + header->e_shnum) {
    return 0;
  }
  const Elf64_Sym *entries = (const void *)(file + table->sh_offset);
  const size_t total = table->sh_size / sizeof *entries;
  const char *names = file + sections[table->sh_link].sh_offset;
  const uintptr_t base = header->e_type == ET_DYN ? (uintptr_t)__executable_start : 0;
  struct symbol *list = *found = malloc(total * sizeof *list);
  size_t count = 0;
  for (const Elf64_Sym *x = entries; list && x < entries + total; x++) {
    const uintptr_t start = base + x->st_value;
    if (ELF64_ST_TYPE(x->st_info) == STT_FUNC && start >= low && start < high) {
      list[count++] = (struct symbol){names + x->st_name, start, start + x->st_size};
    }
  }
  return count;
}
