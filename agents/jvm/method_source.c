#include "method_source.h"

#include "runtime/jvm/names.h"

#include <jvmticmlr.h>
#include <search.h>

static const char unknown_name[] = "(unknown Java method)";

/* Nothing is kept between events: a class can be redefined, and its methods keep their ids. */
struct method {
    jmethodID id;
    char *name; /* java.lang.String.hashCode, or NULL */
    char *file; /* java/lang/String.java, or NULL */
    jvmtiLineNumberEntry *lines;
    jint line_count;
};

/* `signature` is like "Ljava/lang/String;". */
static void name_method(struct method *method, const char *signature, const char *name,
                        const char *file)
{
    const char *class = signature + (signature[0] == 'L');
    method->name = jvm_method_name(class, name);
    if (file)
        method->file = jvm_source_path(class, file);
}

/* Classes compiled without debug information, and native methods, are no failure. */
static bool check_optional(struct session *session, const char *call, jvmtiError error)
{
    return error != JVMTI_ERROR_ABSENT_INFORMATION && error != JVMTI_ERROR_NATIVE_METHOD &&
           session_check(session, call, error);
}

#define JVMTI_OPTIONAL(session, function, ...)                                                     \
    check_optional(session, #function, JVMTI_CALL(session, function, __VA_ARGS__))

static void ask_about_method(struct session *session, struct method *method)
{
    char *name = NULL, *signature = NULL, *file = NULL;
    jclass class;
    if (!JVMTI_CHECK(session, GetMethodName, method->id, &name, NULL, NULL))
        return;
    if (JVMTI_CHECK(session, GetMethodDeclaringClass, method->id, &class) &&
        JVMTI_CHECK(session, GetClassSignature, class, &signature, NULL)) {
        if (!JVMTI_OPTIONAL(session, GetSourceFileName, class, &file))
            file = NULL;
        name_method(method, signature, name, file);
        session_deallocate(session, signature);
        session_deallocate(session, file);
    }
    session_deallocate(session, name);
    if (method->file && !JVMTI_OPTIONAL(session, GetLineNumberTable, method->id,
                                        &method->line_count, &method->lines)) {
        method->lines = NULL;
        method->line_count = 0;
    }
}

static int compare_methods(const void *first, const void *second)
{
    const struct method *a = first, *b = second;
    return ((uintptr_t)a->id > (uintptr_t)b->id) - ((uintptr_t)a->id < (uintptr_t)b->id);
}

static const struct method *find_method(struct method_source *source, jmethodID id)
{
    static const struct method unknown;
    struct method **known = tfind(&(struct method){id}, &source->methods, compare_methods);
    if (known)
        return *known;
    struct method *method = calloc(1, sizeof *method);
    if (method)
        method->id = id;
    if (!method || !tsearch(method, &source->methods, compare_methods)) {
        free(method);
        return &unknown;
    }
    ask_about_method(source->session, method);
    return method;
}

/* The table need not be sorted. A method's entry has the bytecode index -1. */
static uint32_t find_line(const struct method *method, jlocation index)
{
    const jvmtiLineNumberEntry *best = NULL;
    for (jint i = 0; i < method->line_count; i++) {
        const jvmtiLineNumberEntry *entry = &method->lines[i];
        if (entry->start_location <= (index < 0 ? 0 : index) &&
            (!best || entry->start_location > best->start_location))
            best = entry;
    }
    return best ? best->line_number : 0;
}

/* Nearby code shares its callers, so a short search finds most repeats. */
static uint32_t add_frame(struct method_source *source, uint32_t caller, jmethodID id,
                          jlocation index)
{
    enum { SEARCHED_FRAMES = 64 };
    const struct method *method = find_method(source, id);
    struct jitdump_frame frame = {.function = method->name ? method->name : unknown_name,
                                  .file = method->file,
                                  .line = find_line(method, index),
                                  .caller = caller};
    const struct jitdump_frame *frames = (const void *)source->frames.data;
    size_t count = source->frames.size / sizeof frame;
    for (size_t i = count; i > 0 && count - i < SEARCHED_FRAMES; i--) {
        const struct jitdump_frame *old = &frames[i - 1];
        if (old->caller == caller && old->function == frame.function && old->line == frame.line)
            return i - 1;
    }
    buffer_add(&source->frames, &frame, sizeof frame);
    return source->frames.failed ? JITDUMP_NO_FRAME : count;
}

static void add_range(struct method_source *source, uint32_t offset, uint32_t frame)
{
    const struct jitdump_range *ranges = (const void *)source->ranges.data;
    size_t count = source->ranges.size / sizeof *ranges;
    if (!count || ranges[count - 1].frame != frame)
        buffer_add(&source->ranges, &(struct jitdump_range){.offset = offset, .frame = frame},
                   sizeof *ranges);
}

static const jvmtiCompiledMethodLoadInlineRecord *find_inline_record(const void *compile_info)
{
    const jvmtiCompiledMethodLoadRecordHeader *header = compile_info;
    while (header && (header->kind != JVMTI_CMLR_INLINE_INFO ||
                      header->majorinfoversion != JVMTI_CMLR_MAJOR_VERSION))
        header = header->next;
    return (const void *)header;
}

/* HotSpot gives the address at which each range ends, and its stack innermost first. */
static void add_inline_stacks(struct method_source *source,
                              const jvmtiCompiledMethodLoadInlineRecord *record,
                              const struct jitdump_function *function)
{
    enum { REMEMBERED_DEPTH = 64 };
    uint32_t frames[REMEMBERED_DEPTH]; /* of `previous`, outermost first */
    const PCStackInfo *previous = NULL;
    uint64_t start = 0;
    for (jint i = 0; i < record->numpcs; i++) {
        const PCStackInfo *stack = &record->pcinfo[i];
        uint64_t end = (uintptr_t)stack->pc - function->address;
        if (end <= start || end > function->code_size)
            continue;
        uint32_t frame = JITDUMP_NO_FRAME;
        bool shared = previous;
        for (jint depth = 0; depth < stack->numstackframes; depth++) {
            jint at = stack->numstackframes - 1 - depth;
            jint before = shared ? previous->numstackframes - 1 - depth : -1;
            shared = before >= 0 && depth < REMEMBERED_DEPTH &&
                     previous->methods[before] == stack->methods[at] &&
                     previous->bcis[before] == stack->bcis[at];
            frame = shared ? frames[depth]
                           : add_frame(source, frame, stack->methods[at], stack->bcis[at]);
            if (depth < REMEMBERED_DEPTH)
                frames[depth] = frame;
        }
        add_range(source, start, frame);
        previous = stack;
        start = end;
    }
    if (start && start < function->code_size)
        add_range(source, start, JITDUMP_NO_FRAME);
}

/* For other JVMs: the standard map gives the start of each range, and no inlining. */
static void add_location_map(struct method_source *source, const struct compiled_method *compiled,
                             const struct jitdump_function *function)
{
    uint64_t previous = 0;
    for (size_t i = 0; compiled->map && i < compiled->map_length; i++) {
        const jvmtiAddrLocationMap *entry = &compiled->map[i];
        uint64_t start = (uintptr_t)entry->start_address - function->address;
        if (start < previous || start >= function->code_size)
            continue;
        add_range(source, start,
                  add_frame(source, JITDUMP_NO_FRAME, compiled->id, entry->location));
        previous = start;
    }
}

/* For readers that know no inlining: the innermost line of each range. */
static void derive_lines(struct method_source *source, struct jitdump_function *function)
{
    struct jitdump_line last = {0};
    for (size_t i = 0; i < function->range_count; i++) {
        const struct jitdump_range *range = &function->ranges[i];
        struct jitdump_line line = {.offset = range->offset, .file = last.file};
        if (range->frame != JITDUMP_NO_FRAME && function->frames[range->frame].line) {
            line.line = function->frames[range->frame].line;
            line.file = function->frames[range->frame].file;
        }
        if (line.line != last.line || line.file != last.file)
            buffer_add(&source->lines, &line, sizeof line);
        last = line;
    }
    if (!source->lines.failed) {
        function->lines = (const void *)source->lines.data;
        function->line_count = source->lines.size / sizeof last;
    }
}

void method_source_init(struct method_source *source, struct session *session,
                        const struct compiled_method *compiled, struct jitdump_function *function)
{
    *source = (struct method_source){.session = session};
    const struct method *method = find_method(source, compiled->id);
    function->name = method->name ? method->name : unknown_name;

    const jvmtiCompiledMethodLoadInlineRecord *record = find_inline_record(compiled->compile_info);
    if (record)
        add_inline_stacks(source, record, function);
    else
        add_location_map(source, compiled, function);
    if (source->frames.failed || source->ranges.failed)
        return;
    function->frames = (const void *)source->frames.data;
    function->frame_count = source->frames.size / sizeof *function->frames;
    function->ranges = (const void *)source->ranges.data;
    function->range_count = source->ranges.size / sizeof *function->ranges;
    derive_lines(source, function);
}

void method_source_deinit(struct method_source *source)
{
    while (source->methods) {
        struct method *method = *(struct method **)source->methods;
        tdelete(method, &source->methods, compare_methods);
        session_deallocate(source->session, method->lines);
        free(method->name);
        free(method->file);
        free(method);
    }
    buffer_deinit(&source->frames);
    buffer_deinit(&source->ranges);
    buffer_deinit(&source->lines);
}
