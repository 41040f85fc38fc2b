/* A running JVM's -XX flags, and the one change that Hotline makes to them. */
#pragma once

#include "runtime/jvm/hotspot/layout.h"

struct vm_flag {
    uint64_t address; /* of its value; 0 if this JVM has no such flag */
    bool is_default;  /* Neither the user nor the JVM has set it. */
};

/* Looks up `count` flags by name. */
void vm_flags_find(const struct vm *vm, const char *const *names, size_t count,
                   struct vm_flag *flags);

bool vm_flag_is_on(const struct vm *vm, struct vm_flag flag);

/* A boolean flag that we have turned on. A zeroed one stands for none. */
struct raised_flag {
    uint64_t address;
    int memory; /* /proc/PID/mem, which refers to nothing once the process has ended or exec'd */
};

/* False if the flag was not off, or if the kernel does not let us write it. */
bool vm_flag_raise(const struct vm *vm, struct vm_flag flag, struct raised_flag *raised);
void vm_flag_restore(struct raised_flag *raised);
