#include "runtime/jvm/hotspot/vm_flags.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_FLAGS = 4096, MAX_FLAG_SIZE = 128, ORIGIN_MASK = 15 };

void vm_flags_find(const struct vm *vm, const char *const *names, size_t count,
                   struct vm_flag *flags)
{
    memset(flags, 0, count * sizeof *flags);
    size_t size = vm_offset(vm, VM_SIZEOF_FLAG);
    uint64_t start = vm_read_static(vm, VM_FLAGS);
    size_t total = MIN(vm_read_static(vm, VM_FLAG_COUNT), MAX_FLAGS);
    AUTO_FREE uint8_t *table = NULL;
    if (!vm_copy(vm, (struct address_range){.start = start, .end = start + total * size},
                 (size_t)MAX_FLAGS * MAX_FLAG_SIZE, &table)
             .size)
        return;
    AUTO_FREE uint64_t *addresses = xcalloc(total, sizeof *addresses);
    for (size_t i = 0; i < total; i++)
        addresses[i] =
            vm_get(vm, (struct bytes){.data = table + i * size, .size = size}, VM_FLAG_NAME);
    AUTO_FREE struct vm_name *found = vm_read_names(vm->memory, addresses, total);
    for (size_t i = 0; i < total; i++) {
        struct bytes entry = {.data = table + i * size, .size = size};
        for (size_t wanted = 0; wanted < count; wanted++)
            if (str_equal(found[i].text, names[wanted]))
                flags[wanted] = (struct vm_flag){
                    .address = vm_get(vm, entry, VM_FLAG_VALUE),
                    .is_default = !(vm_get(vm, entry, VM_FLAG_ORIGIN) & ORIGIN_MASK)};
    }
}

bool vm_flag_is_on(const struct vm *vm, struct vm_flag flag)
{
    uint8_t value;
    return flag.address && memory_read(vm->memory, flag.address, &value, 1) && value == 1;
}

static bool change_byte(int memory, uint64_t address, uint8_t from, uint8_t to)
{
    uint8_t value;
    return pread(memory, &value, 1, (off_t)address) == 1 && value == from &&
           pwrite(memory, &to, 1, (off_t)address) == 1;
}

/* Whether the descriptor shows the JVM that we have read, and not a program that it has exec'd. */
static bool shows_same_jvm(int memory, const struct vm *vm)
{
    uint64_t flags;
    return pread(memory, &flags, sizeof flags, (off_t)vm->layout->fields[VM_FLAGS].address) ==
               sizeof flags &&
           address_range_holds(hotspot_build_of(vm->process)->variables, flags - vm->process->bias);
}

bool vm_flag_raise(const struct vm *vm, struct vm_flag flag, struct raised_flag *raised)
{
    if (vm->memory->read_fake || !address_range_holds(hotspot_build_of(vm->process)->variables,
                                                      flag.address - vm->process->bias))
        return false;
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/mem", vm->memory->tid);
    int memory = open(path, O_RDWR | O_CLOEXEC);
    if (memory < 0)
        return false;
    if (!shows_same_jvm(memory, vm) || !change_byte(memory, flag.address, 0, 1)) {
        close(memory);
        return false;
    }
    *raised = (struct raised_flag){.address = flag.address, .memory = memory};
    return true;
}

void vm_flag_restore(struct raised_flag *raised)
{
    if (!raised->address)
        return;
    change_byte(raised->memory, raised->address, 1, 0);
    close(raised->memory);
    *raised = (struct raised_flag){0};
}
