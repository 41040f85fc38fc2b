#include "runtime/v8/describe.h"

#include "runtime/v8/names.h"

static const char *const TIER_NAMES[] = {
    [V8_INTERPRETED] = "interpreted", [V8_BASELINE] = "baseline", [V8_MAGLEV] = "maglev",
    [V8_OPTIMIZED] = "optimized",     [V8_LIFTOFF] = "liftoff",   [V8_TURBOFAN] = "turbofan",
};

void v8_describer_init(struct v8_describer *describer, const struct runtime_process *process)
{
    *describer = (struct v8_describer){.process = process, .files.process = LIVE_PROCESS_NONE};
    pthread_mutex_init(&describer->lock, NULL);
}

void v8_describer_deinit(struct v8_describer *describer)
{
    struct map_slot pair;
    for (size_t at = 0; map_next(&describer->maps, &at, &pair);)
        source_map_destroy((struct source_map *)(uintptr_t)pair.value);
    map_deinit(&describer->maps);
    map_deinit(&describer->builtins);
    live_process_deinit(&describer->files.process);
    pthread_mutex_destroy(&describer->lock);
}

void v8_describer_open_files(struct v8_describer *describer)
{
    if (!once_begin(&describer->files_once))
        return;
    live_process_init(&describer->files.process, describer->process->pid);
    describer->files.birth_time = live_process_birth_time(&describer->files.process);
    once_end(&describer->files_once);
}

static const struct source_map *map_of(struct v8_describer *describer,
                                       const struct v8_script *script)
{
    if (script->map_url && !map_find(&describer->maps, (uintptr_t)script)) {
        v8_describer_open_files(describer);
        map_set_pointer(&describer->maps, (uintptr_t)script,
                        source_map_load(script, &describer->files, describer->process->warnings));
    }
    return map_get_pointer(&describer->maps, (uintptr_t)script);
}

/* Lines and columns count from 1 here, and are 0 where unknown. */
struct location {
    const char *file;
    uint32_t line, column;
    const char *name; /* as in struct original_place */
};

static struct location locate_generated(const struct v8_script *script, uint32_t position)
{
    struct v8_place place;
    if (!v8_script_find_place(script, position, &place))
        return (struct location){.file = script->path};
    int64_t line = (int64_t)place.line + 1 + script->line_offset;
    int64_t column = (int64_t)place.column + 1 + (place.line ? 0 : script->column_offset);
    return (struct location){
        .file = script->path, .line = (uint32_t)MAX(line, 0), .column = (uint32_t)MAX(column, 1)};
}

/* A script with a source map never shows its own lines, which nobody has written. */
static struct location locate(struct v8_describer *describer, const struct v8_script *script,
                              uint32_t position)
{
    if (!script->map_url)
        return locate_generated(script, position);
    const struct source_map *map = map_of(describer, script);
    struct v8_place place;
    struct original_place original;
    if (!map || !v8_script_find_place(script, position, &place) ||
        !source_map_find(map, place.line, place.column, &original))
        return (struct location){.file = (map ? source_map_only_file(map) : NULL) ?: script->path};
    return (struct location){.file = original.file,
                             .line = original.line + 1,
                             .column = original.column + 1,
                             .name = original.name};
}

/* Its name, and where it is defined. */
static struct source_frame define(struct v8_describer *describer,
                                  const struct v8_function *function, struct arena *arena)
{
    const struct v8_script *script = function->script;
    struct location place = locate(describer, script, function->position);
    struct source_frame definition = {
        .function = locate(describer, script, function->name_position).name ?: function->name,
        .file = place.file,
        .line = place.line};
    if (*definition.function)
        return definition;
    /* Without an original place, the generated one still tells the function from others. */
    if (!function->position)
        place.line = place.column = 1;
    else if (!place.line)
        place = locate_generated(script, function->position);
    definition.function =
        v8_name_anonymous(place.file, place.line, place.column, function->is_script, arena);
    return definition;
}

struct table_builder {
    struct v8_describer *describer;
    const struct v8_code *code;
    struct jit_line_table *table;
    /* For each inlining: its function's name once that is known, and the site of its call. */
    struct source_frame *definitions;
    uint32_t *calls;
};

/* JIT_NO_SITE if the position, or that of a call which leads to it, cannot be told. */
static uint32_t add_site(struct table_builder *builder, struct v8_position position, int depth)
{
    const struct v8_code *code = builder->code;
    const struct v8_function *function = code->function;
    struct jit_site site = {.caller = JIT_NO_SITE};
    if (position.inlining > code->inlinings.count || depth >= JIT_MAX_INLINE_DEPTH)
        return JIT_NO_SITE;
    if (position.inlining) {
        size_t index = position.inlining - 1;
        function = code->inlinings.items[index].function;
        if (function && !builder->definitions[index].function) {
            builder->definitions[index] =
                define(builder->describer, function, &builder->table->strings);
            builder->calls[index] = JIT_NO_SITE;
            builder->calls[index] = add_site(builder, code->inlinings.items[index].call, depth + 1);
        }
        if (!function || builder->calls[index] == JIT_NO_SITE)
            return JIT_NO_SITE;
        site = (struct jit_site){.frame = builder->definitions[index],
                                 .caller = builder->calls[index]};
    }
    struct location place = locate(builder->describer, function->script, position.in_script);
    site.frame.file = place.file;
    site.frame.line = place.line;

    const struct jit_site *last =
        builder->table->sites.count ? vec_last(&builder->table->sites) : NULL;
    if (!last || last->caller != site.caller || last->frame.function != site.frame.function ||
        last->frame.file != site.frame.file || last->frame.line != site.frame.line)
        vec_push(&builder->table->sites, site);
    return (uint32_t)builder->table->sites.count - 1;
}

static void build_table(struct v8_describer *describer, struct v8_code *code)
{
    AUTO_FREE struct source_frame *definitions =
        xcalloc(code->inlinings.count + 1, sizeof *definitions);
    AUTO_FREE uint32_t *calls = xcalloc(code->inlinings.count + 1, sizeof *calls);
    struct table_builder builder = {describer, code, &code->lines, definitions, calls};
    if (!code->rows.count)
        return;
    /* What comes before the first row is the prologue, which belongs to the definition. */
    struct v8_position start = {.in_script = code->function->position};
    vec_push(&code->lines.rows, (struct jit_row){.site = add_site(&builder, start, 0)});
    vec_for_each (row, &code->rows) {
        uint32_t site = add_site(&builder, row->position, 0);
        vec_push(&code->lines.rows, (struct jit_row){.offset = row->offset, .site = site});
    }
    jit_line_table_finish(&code->lines, 0, code->size);
}

static void describe(struct v8_describer *describer, struct v8_code *code)
{
    struct source_frame definition = {.function = code->label};
    if (code->function) {
        definition = define(describer, code->function, &code->lines.strings);
        build_table(describer, code);
    }
    struct runtime_function function = {.name = definition.function,
                                        .tier = TIER_NAMES[code->tier],
                                        .file = definition.file,
                                        .line = definition.line};
    if (code->tier != V8_INTERPRETED) {
        function.address = code->address;
        function.size = code->size;
        function.code = (struct bytes){.data = (uint8_t *)code->bytes.data, .size = code->size};
        function.lines = &code->lines;
    }
    code->number = function_table_add(describer->process->functions, &function);
    v8_code_trim(code);
    /* A position in bytecode is a line of the function's own file. */
    vec_for_each (site, &code->lines.sites)
        site->frame.line = site->frame.file == definition.file ? site->frame.line : 0;
    if (code->tier != V8_INTERPRETED)
        jit_line_table_deinit(&code->lines);
}

struct stack_frame v8_describe_code(struct v8_describer *describer, struct v8_code *code,
                                    uint32_t offset)
{
    if (!atomic_load_explicit(&code->is_described, memory_order_acquire)) {
        pthread_mutex_lock(&describer->lock);
        if (!code->is_described)
            describe(describer, code);
        atomic_store_explicit(&code->is_described, true, memory_order_release);
        pthread_mutex_unlock(&describer->lock);
    }
    if (code->tier != V8_INTERPRETED)
        return runtime_frame(code->number, offset);
    struct source_stack found = jit_line_table_find(&code->lines, offset, NULL);
    return runtime_frame(code->number,
                         found.count && offset != V8_NO_POSITION ? found.frames[0].line : 0);
}

struct stack_frame v8_describe_builtin(struct v8_describer *describer,
                                       const struct v8_builtin *builtin, uint64_t block,
                                       uint64_t address)
{
    const struct runtime_function function = {
        .name = builtin->name,
        .address = block + builtin->offset,
        .size = builtin->size,
        .code = v8_builtin_code(&v8_build_of(describer->process)->builtins, builtin)};
    pthread_mutex_lock(&describer->lock);
    bool is_new;
    uint64_t *slot = map_insert(&describer->builtins, function.address, &is_new);
    if (is_new)
        *slot = function_table_add(describer->process->functions, &function);
    uint32_t number = (uint32_t)*slot;
    pthread_mutex_unlock(&describer->lock);
    return runtime_frame(number, (uint32_t)(address - function.address));
}
