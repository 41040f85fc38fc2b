/*
 * A Node.js addon that writes a jitdump from V8's code events. V8's own dump (--perf-prof) goes to
 * the working directory, sends a log to standard output if that is read-only, and loses its end
 * when the process is killed.
 *
 * HOTLINE_NODE_DUMPS is DEVICE:FOLDER. The recorder keeps the folder locked while it listens.
 */
#include "positions.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_V8_VERSION = 8, MAX_LABEL = 4096, LOADS_BETWEEN_CHECKS = 256 };

/* v8::JitCodeEvent, which has not changed since V8 8. */
struct code_event {
    enum { CODE_ADDED, CODE_MOVED } type;
    enum { BYTE_CODE, JIT_CODE, WASM_CODE } code_type;
    uint64_t address;
    size_t size;
    uint64_t script; /* a handle, really to the function's SharedFunctionInfo */
    void *user_data;
    void *wasm_source_info;
    union {
        struct {
            uint64_t address;
            size_t size;
        } label;
        uint64_t new_address;
        uint64_t largest_member[3];
    };
    const void *isolate;
};

struct v8_api {
    const char *(*version)(void);
    void (*set_flags)(const char *flags);
    void *(*current_isolate)(void);
    /* These two may be NULL. */
    void (*builtins_range)(const void *isolate, uint64_t *start, size_t *size);
    void (*code_range)(const void *isolate, uint64_t *start, size_t *size);
    void (*set_handler)(void *isolate, int options, void (*handler)(const struct code_event *));
};

/* A load that the collector may move. */
struct load {
    uint64_t address;
    uint64_t id;
};

/* V8 gives its handler no context, so this has to be global. All isolates share it. */
static struct {
    pthread_mutex_t lock;
    bool started;
    struct v8_api v8;
    struct heap_layout layout;
    char folder[PATH_MAX]; /* the recorder's; empty if it is out of our sight */
    struct jitdump *dump;  /* NULL if nobody listens */
    struct functions functions;
    void *loads;
    uint64_t load_count;
} agent = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int compare_loads(const void *left, const void *right)
{
    const struct load *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static void remember_load(uint64_t address, uint64_t id)
{
    struct load *load = malloc(sizeof *load);
    if (!load)
        return;
    load->address = address;
    struct load **slot = tsearch(load, &agent.loads, compare_loads);
    if (slot)
        (*slot)->id = id;
    if (!slot || *slot != load)
        free(load);
}

static void move_code(const struct code_event *event)
{
    struct load **slot = tfind(&(struct load){event->address}, &agent.loads, compare_loads);
    if (!slot)
        return;
    struct load *load = *slot;
    tdelete(load, &agent.loads, compare_loads);
    jitdump_move(agent.dump, load->id, event->address, event->new_address, event->size);
    remember_load(event->new_address, load->id);
    free(load);
}

static bool recorder_listens(const char *folder)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return errno == EMFILE || errno == ENFILE;
    bool locked = flock(fd, LOCK_SH | LOCK_NB) != 0;
    close(fd);
    return locked;
}

static void stop_if_recorder_left(void)
{
    if (!*agent.folder || recorder_listens(agent.folder))
        return;
    unlink(jitdump_path(agent.dump));
    jitdump_close(agent.dump);
    agent.dump = NULL;
}

/* A handle points to a slot that holds the object, or in some builds is the object. */
static v8_value handle_value(uint64_t handle)
{
    v8_value value = handle;
    return handle & 1 || (handle && v8_read(handle, &value, sizeof value)) ? value : 0;
}

static void write_load(const struct code_event *event, const char *label, v8_value shared_info)
{
    struct positions positions = {0};
    struct optimized_code code = {.isolate = event->isolate,
                                  .shared_info = shared_info,
                                  .address = event->address,
                                  .size = event->size};
    if (shared_info && label_is_optimized(label))
        positions_read(&positions, &agent.layout, &agent.functions, &code);

    struct jitdump_function function = {
        .size = sizeof function,
        .name = label,
        .address = event->address,
        .code_size = event->size,
        .lines = positions.lines,
        .line_count = positions.count,
    };
    if (positions.has_inlining) {
        function.frames = positions.frames;
        function.frame_count = positions.frame_count;
        function.ranges = positions.ranges;
        function.range_count = positions.count;
    }
    uint64_t id;
    if (jitdump_load(agent.dump, &function, &id) == 0)
        remember_load(event->address, id);
    positions_deinit(&positions);
}

/*
 * V8 copies its built-ins to the last pages of the range for generated code, to reach them by short
 * calls. Node.js 20 reports only the originals.
 */
static void write_builtin_copy(const struct code_event *event, const char *label)
{
    enum { V8_PAGE = 256 << 10 };
    if (!agent.v8.builtins_range || !agent.v8.code_range)
        return;
    uint64_t builtins, range;
    size_t builtins_size, range_size;
    agent.v8.builtins_range(event->isolate, &builtins, &builtins_size);
    agent.v8.code_range(event->isolate, &range, &range_size);
    if (event->address - builtins >= builtins_size || builtins - range < range_size)
        return;

    struct code_event copy = *event;
    size_t pages_size = (builtins_size + V8_PAGE - 1) / V8_PAGE * V8_PAGE;
    copy.address = range + range_size - pages_size + (event->address - builtins);
    void *code = malloc(event->size);
    if (code && v8_read(copy.address, code, event->size) &&
        memcmp(code, (const void *)(uintptr_t)event->address, event->size) == 0)
        write_load(&copy, label, 0);
    free(code);
}

static void add_code(const struct code_event *event)
{
    char label[MAX_LABEL + 1];
    size_t size = event->label.size < MAX_LABEL ? event->label.size : MAX_LABEL;
    memcpy(label, (const void *)(uintptr_t)event->label.address, size);
    label[size] = '\0';

    v8_value shared_info = agent.layout.known ? handle_value(event->script) : 0;
    if (shared_info)
        functions_add(&agent.functions, &agent.layout, event->isolate, shared_info, label);
    if (event->code_type == BYTE_CODE || !event->size)
        return;
    write_load(event, label, shared_info);
    write_builtin_copy(event, label);
    if (++agent.load_count % LOADS_BETWEEN_CHECKS == 0)
        stop_if_recorder_left();
}

static void handle_event(const struct code_event *event)
{
    if (event->type != CODE_ADDED && (event->type != CODE_MOVED || event->code_type != JIT_CODE))
        return;
    int saved_errno = errno;
    pthread_mutex_lock(&agent.lock);
    if (agent.dump && event->type == CODE_ADDED)
        add_code(event);
    else if (agent.dump)
        move_code(event);
    pthread_mutex_unlock(&agent.lock);
    errno = saved_errno;
}

static bool find_v8(struct v8_api *v8)
{
    v8->version = dlsym(RTLD_DEFAULT, "_ZN2v82V810GetVersionEv");
    v8->set_flags = dlsym(RTLD_DEFAULT, "_ZN2v82V818SetFlagsFromStringEPKc");
    v8->current_isolate = dlsym(RTLD_DEFAULT, "_ZN2v87Isolate10GetCurrentEv");
    v8->builtins_range = dlsym(RTLD_DEFAULT, "_ZN2v87Isolate20GetEmbeddedCodeRangeEPPKvPm");
    v8->code_range = dlsym(RTLD_DEFAULT, "_ZN2v87Isolate12GetCodeRangeEPPvPm");
    v8->set_handler = dlsym(RTLD_DEFAULT, "_ZN2v87Isolate22SetJitCodeEventHandlerENS_"
                                          "19JitCodeEventOptionsEPFvPKNS_12JitCodeEventEE");
    return v8->version && v8->set_flags && v8->current_isolate && v8->set_handler;
}

static bool open_dump_in(const char *folder)
{
    struct jitdump_options options = {
        .size = sizeof options, .directory = folder, .flags = JITDUMP_EXTENSIONS};
    int result = jitdump_open(&options, &agent.dump);
    if (result == -EBUSY) {
        /* A process in another PID namespace has our number. */
        char apart[PATH_MAX];
        snprintf(apart, sizeof apart, "%s/XXXXXX", folder);
        options.directory = mkdtemp(apart);
        result = options.directory ? jitdump_open(&options, &agent.dump) : result;
    }
    return result == 0;
}

static bool open_dump(void)
{
    const char *setting = secure_getenv("HOTLINE_NODE_DUMPS");
    char *folder = NULL;
    unsigned long long recorder_device = setting ? strtoull(setting, &folder, 10) : 0;
    if (!folder || *folder++ != ':')
        return false;
    if (recorder_listens(folder)) {
        snprintf(agent.folder, sizeof agent.folder, "%s", folder);
        return open_dump_in(folder);
    }
    /* Either the recording is over, or we are in a container whose /tmp is not the recorder's. */
    struct stat tmp;
    return stat("/tmp", &tmp) == 0 && tmp.st_dev != recorder_device && open_dump_in("/tmp");
}

static void start(void)
{
    if (!find_v8(&agent.v8))
        return;
    long version = strtol(agent.v8.version(), NULL, 10);
    if (version < FIRST_V8_VERSION || !open_dump())
        return;
    heap_layout_init(&agent.layout, version);
    if (!agent.layout.known)
        jitdump_note(agent.dump, "Hotline does not know this Node.js well enough to give source "
                                 "lines; for those, run it with --perf-prof");
    /* Gives each interpreted function a copy of the interpreter's entry, and so a name. */
    agent.v8.set_flags("--interpreted-frames-native-stack");
}

/* Node.js calls this in the main thread and in each worker. */
__attribute__((visibility("default"))) void *napi_register_module_v1(void *env, void *exports);

void *napi_register_module_v1(void *env, void *exports)
{
    enum { ALSO_EXISTING_CODE = 1 };
    pthread_mutex_lock(&agent.lock);
    if (!agent.started)
        start();
    agent.started = true;
    bool listening = agent.dump != NULL;
    pthread_mutex_unlock(&agent.lock);
    if (listening)
        agent.v8.set_handler(agent.v8.current_isolate(), ALSO_EXISTING_CODE, handle_event);
    return exports;
}
