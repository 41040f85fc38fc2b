#include "runtime/jvm/hotspot/unloading.h"

/* Redefining a class, or closing a foreign function's handle, frees memory without a pass. */
#define RECHECK_NS (100 * NS_PER_MS)

/* A JVM that has ended is taken to have freed nothing if it had been quiet for so long. */
#define QUIET_BEFORE_END_NS NS_PER_SECOND

enum { FIRST_JDK_WITHOUT_SWEEPER = 20 };

/* Without a counter of the collections that unload, every collection is taken for one. */
static uint64_t count_passes(const struct vm *vm)
{
    uint64_t unloadings = hotspot_symbol(vm->process, SYMBOL_UNLOADING_COUNT);
    uint64_t sweeps = hotspot_symbol(vm->process, SYMBOL_SWEEP_COUNT);
    return (sweeps ? memory_read_u64(vm->memory, sweeps) : 0) +
           (unloadings ? memory_read_u64(vm->memory, unloadings)
                       : vm_read(vm, vm_read_static(vm, VM_COLLECTED_HEAP), VM_COLLECTIONS));
}

static bool counts_all_passes(const struct vm *vm)
{
    return vm->jdk >= FIRST_JDK_WITHOUT_SWEEPER || hotspot_symbol(vm->process, SYMBOL_SWEEP_COUNT);
}

void unloading_poll(struct unloading *unloading, const struct vm *vm, uint64_t time)
{
    if (unloading->polled_at >= time)
        return;
    uint64_t start = monotonic_ns();
    uint64_t passes = count_passes(vm);
    if (vm->memory->failure)
        return;
    if (passes != unloading->passes)
        unloading->quiet_since = monotonic_ns();
    unloading->passes = passes;
    unloading->polled_at = start;
}

bool unloading_is_current(struct unloading *unloading, const struct vm *vm,
                          const struct sighting *sighting, uint64_t time)
{
    if (sighting->last >= time)
        return true;
    unloading_poll(unloading, vm, time);
    if (!sighting->was_on_stack || sighting->passes != unloading->passes)
        return false;
    if (vm->memory->failure)
        return memory_access_error(vm->memory) &&
               unloading->polled_at >= unloading->quiet_since + QUIET_BEFORE_END_NS;
    return counts_all_passes(vm) && time - sighting->last < RECHECK_NS;
}

bool unloading_confirm(struct unloading *unloading, const struct vm *vm, struct sighting *sighting,
                       uint64_t time)
{
    unloading_poll(unloading, vm, MAX(sighting->first, time));
    if (unloading->quiet_since <= time && unloading->polled_at >= sighting->first) {
        sighting->first = MIN(sighting->first, time);
        sighting->was_on_stack = true;
        sighting->passes = unloading->passes;
    }
    return sighting->first <= time;
}
