#include "runtime/jvm/hotspot/jvm.h"

#include <errno.h>

/* Tables that are incomplete are read again, since their constructors may not have run. */
#define RETRY_NS (2 * NS_PER_MS)
#define RETRY_UNKNOWN_NS NS_PER_SECOND

struct jvm *jvm_create(const struct runtime_process *process)
{
    struct jvm *jvm = xcalloc(1, sizeof *jvm);
    pthread_mutex_init(&jvm->lock, NULL);
    jvm->vm = (struct vm){.process = process, .layout = &jvm->layout};
    return jvm;
}

void jvm_destroy(struct jvm *jvm)
{
    vm_flag_restore(&jvm->all_lines);
    java_threads_deinit(&jvm->threads);
    code_view_deinit(&jvm->code);
    rule_store_deinit(&jvm->rules);
    method_cache_deinit(&jvm->methods);
    pthread_mutex_destroy(&jvm->lock);
    free(jvm);
}

/*
 * Unless DebugNonSafepoints is on, the compilers record lines and inlined methods only at calls and
 * safepoints. They look at it anew for each method.
 */
static void apply_flags(struct jvm *jvm)
{
    enum { ALL_LINES, OOPS, CLASSES, COMPACT, ZGC, GENERATIONAL, COUNT };
    enum { FIRST_JDK_WITH_ONLY_GENERATIONAL_ZGC = 24 };
    static const char *const names[COUNT] = {"DebugNonSafepoints",
                                             "UseCompressedOops",
                                             "UseCompressedClassPointers",
                                             "UseCompactObjectHeaders",
                                             "UseZGC",
                                             "ZGenerational"};
    const struct vm *vm = &jvm->vm;
    struct vm_flag flags[COUNT];
    vm_flags_find(vm, names, COUNT, flags);
    jvm->threads.format = (struct object_format){
        .compressed_pointers = vm_flag_is_on(vm, flags[OOPS]),
        .compressed_classes = !flags[CLASSES].address || vm_flag_is_on(vm, flags[CLASSES]),
        .compact_headers = vm_flag_is_on(vm, flags[COMPACT]),
        .colored_pointers =
            vm_flag_is_on(vm, flags[ZGC]) && (vm->jdk >= FIRST_JDK_WITH_ONLY_GENERATIONAL_ZGC ||
                                              vm_flag_is_on(vm, flags[GENERATIONAL]))};

    if (vm_flag_is_on(vm, flags[ALL_LINES]))
        return;
    bool is_raised =
        flags[ALL_LINES].is_default && vm_flag_raise(vm, flags[ALL_LINES], &jvm->all_lines);
    if (!vm->memory->failure && (!is_raised || vm->process->ran_before))
        warnings_add(vm->process->warnings,
                     "Java: source lines and inlined methods are less exact in %s; start the JVM "
                     "with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints to avoid that",
                     is_raised ? "code that was compiled before the recording" : "compiled code");
}

/* The main thread joins the list once the flags are final and the code heaps exist. */
static void try_start(struct jvm *jvm)
{
    struct vm *vm = &jvm->vm;
    if (!jvm->has_layout) {
        if (monotonic_ns() < jvm->next_try_at)
            return;
        jvm->missing = hotspot_layout_read(&jvm->layout, vm->process, vm->memory);
        jvm->has_layout = !jvm->missing;
        /* The wait doubles, so that a layout that stays unknown costs little. */
        jvm->retry_ns = MIN(2 * jvm->retry_ns ?: RETRY_NS, RETRY_UNKNOWN_NS);
        jvm->next_try_at = monotonic_ns() + jvm->retry_ns;
    }
    if (!jvm->has_layout || !vm_read_static(vm, VM_THREAD_COUNT) ||
        !code_view_read_heaps(&jvm->code, vm))
        return;
    /* Up to JDK 8, HotSpot had version numbers of its own. */
    vm->jdk = vm_has(vm, VM_CODE_HEAP) ? 8 : vm_read_static(vm, VM_MAJOR_VERSION);
    jvm->has_started = true;
    unloading_poll(&jvm->unloading, vm, monotonic_ns());
    apply_flags(jvm);
}

struct jvm *jvm_lock(struct runtime_process *process, struct process_memory *memory)
{
    struct jvm *jvm = process->shared;
    pthread_mutex_lock(&jvm->lock);
    jvm->vm.memory = memory;
    if (!jvm->has_started && !memory->failure)
        try_start(jvm);
    return jvm;
}

void jvm_unlock(struct jvm **jvm)
{
    (*jvm)->vm.memory = NULL;
    pthread_mutex_unlock(&(*jvm)->lock);
}

void jvm_explain_failure(struct jvm *jvm)
{
    struct warnings *warnings = jvm->vm.process->warnings;
    if (jvm->vm.memory->failure == EPERM)
        warnings_add(warnings, "Java code has no names, since we may not read the JVM's memory; "
                               "record as root, or " HOTSPOT_CURE);
    else if (jvm->missing && !jvm->vm.memory->failure && jvm->retry_ns > 4 * RETRY_NS)
        warnings_add(warnings,
                     "Java code has no names, since this JVM's layout is unknown (it lacks %s); %s",
                     jvm->missing, HOTSPOT_CURE);
}

uint64_t jvm_return_barrier(struct jvm *jvm)
{
    uint64_t variable = hotspot_symbol(jvm->vm.process, SYMBOL_RETURN_BARRIER);
    if (variable && !jvm->return_barrier)
        jvm->return_barrier = memory_read_u64(jvm->vm.memory, variable);
    return jvm->return_barrier;
}
