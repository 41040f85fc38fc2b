#include "runtime/v8/isolate.h"

#include "base/search.h"

struct v8_isolate *v8_isolate_create(const struct v8_build *build, uint64_t bias)
{
    struct v8_isolate *isolate = xcalloc(1, sizeof *isolate);
    pthread_mutex_init(&isolate->lock, NULL);
    isolate->build = build;
    isolate->bias = bias;
    isolate->heap.layout = &build->layout;
    return isolate;
}

void v8_isolate_destroy(struct v8_isolate *isolate)
{
    vec_for_each (code, &isolate->all_code)
        v8_code_destroy(*code);
    vec_deinit(&isolate->all_code);
    vec_deinit(&isolate->machine_code);
    map_deinit(&isolate->bytecode);
    map_deinit(&isolate->foreign_pages);
    map_deinit(&isolate->heap.types);
    v8_wasm_names_deinit(&isolate->wasm_names);
    v8_sources_deinit(&isolate->sources);
    arena_deinit(&isolate->arena);
    pthread_mutex_destroy(&isolate->lock);
    free(isolate);
}

const struct v8_builtin *v8_isolate_find_builtin(const struct v8_isolate *isolate, uint64_t address,
                                                 uint64_t *block)
{
    const struct v8_builtins *builtins = &isolate->build->builtins;
    uint64_t copy = isolate->builtins_copy;
    *block =
        copy && address - copy < builtins->code.size ? copy : builtins->address + isolate->bias;
    return v8_builtins_find(builtins, address - *block);
}

static size_t count_ended(const struct v8_isolate *isolate, uint64_t address)
{
    struct v8_placement *const *all = isolate->machine_code.items;
    return COUNT_LEADING(i, isolate->machine_code.count,
                         all[i]->start + all[i]->code->size <= address);
}

struct v8_placement *v8_isolate_find_known(const struct v8_isolate *isolate, uint64_t address)
{
    size_t index = count_ended(isolate, address);
    struct v8_placement *const *all = isolate->machine_code.items;
    return index < isolate->machine_code.count && all[index]->start <= address ? all[index] : NULL;
}

static void note_predecessor(struct v8_placement *placement, const struct v8_placement *old)
{
    const struct v8_function *function = placement->code->function;
    bool is_same = function && function == old->code->function;
    placement->replaced_at =
        is_same ? MAX(placement->replaced_at, old->replaced_at) : monotonic_ns();
}

static void insert_machine_code(struct v8_isolate *isolate, struct v8_placement *placement)
{
    vec_reserve(&isolate->machine_code, 1);
    struct v8_placement **all = isolate->machine_code.items;
    size_t count = isolate->machine_code.count, first = count_ended(isolate, placement->start);
    size_t end = first;
    for (; end < count && all[end]->start < placement->start + placement->code->size; end++)
        note_predecessor(placement, all[end]);
    memmove(all + first + 1, all + end, (count - end) * sizeof *all);
    all[first] = placement;
    isolate->machine_code.count = count + 1 - (end - first);
}

struct v8_placement *v8_isolate_add(struct v8_isolate *isolate, struct v8_code *code,
                                    uint64_t start)
{
    if (!code)
        return NULL;
    vec_push(&isolate->all_code, code);
    struct v8_placement *placement = arena_calloc(&isolate->arena, 1, sizeof *placement);
    placement->code = code;
    placement->start = start;
    if (code->tier != V8_INTERPRETED) {
        insert_machine_code(isolate, placement);
        return placement;
    }
    const struct v8_placement *old = map_get_pointer(&isolate->bytecode, start);
    if (old)
        note_predecessor(placement, old);
    map_set_pointer(&isolate->bytecode, start, placement);
    return placement;
}
