/* Sets of CPUs, as sorted lists without repeats, and their text form: "0-3,8". */
#pragma once

#include "base/out.h"
#include "os/machine.h"

enum { CPU_LIMIT = 1 << 15 };

/* Adds the CPUs of `text` to `cpus`. */
bool cpu_list_parse(struct u32s *cpus, const char *text, struct error *error);
bool cpu_list_add_online(struct u32s *cpus, const struct machine *machine, struct error *error);
bool cpu_list_has(const struct u32s *cpus, uint32_t cpu);
void cpu_list_format(struct out *out, const struct u32s *cpus);
