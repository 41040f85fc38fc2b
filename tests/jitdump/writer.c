/* Uses libjitdump in the way that its argument names. The dump goes in the current folder. */
#include <jitdump.h>

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define EXPECT(condition)                                                                          \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

enum { THREADS = 16, FUNCTIONS_EACH = 8, SLOT = 256, FORKS = 20 };

/* dec rdi; jnz back; ret */
static const uint8_t countdown[] = {0x48, 0xFF, 0xCF, 0x75, 0xFB, 0xC3};

static struct jitdump *dump;
static uint8_t *memory;
static pthread_barrier_t barrier;
static atomic_bool stopping;

static struct jitdump_function describe(const char *name, const void *code)
{
    return (struct jitdump_function){.size = sizeof(struct jitdump_function),
                                     .name = name,
                                     .address = (uintptr_t)code,
                                     .code_size = sizeof countdown};
}

static int load(const char *name)
{
    struct jitdump_function function = describe(name, countdown);
    return jitdump_load(dump, &function, NULL);
}

static void open_dump(uint64_t flags)
{
    EXPECT(jitdump_open(&(struct jitdump_options){.size = sizeof(struct jitdump_options),
                                                  .directory = ".",
                                                  .flags = flags},
                        &dump) == 0);
}

static off_t file_size(const char *path)
{
    struct stat status;
    EXPECT(stat(path, &status) == 0);
    return status.st_size;
}

static long thread_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* A virtual machine may count a stall as CPU time, though no sample falls in it. */
static void run_code(const uint8_t *code, long microseconds)
{
    while (microseconds > 0) {
        long start = thread_microseconds();
        ((void (*)(long))code)(100000);
        long spent = thread_microseconds() - start;
        microseconds -= MIN(spent, 500);
    }
}

/* Function N is called fN, and is line N + 1 of fN.src. */
static void *write_and_run(void *argument)
{
    uint8_t *first = argument;
    pthread_barrier_wait(&barrier);
    for (uint8_t *code = first; code < first + FUNCTIONS_EACH * SLOT; code += SLOT) {
        int number = (code - memory) / SLOT;
        char name[16], file[16];
        snprintf(name, sizeof name, "f%d", number);
        snprintf(file, sizeof file, "f%d.src", number);
        memcpy(code, countdown, sizeof countdown);
        struct jitdump_function function = describe(name, code);
        function.lines = &(struct jitdump_line){.line = number + 1, .file = file};
        function.line_count = 1;
        function.cfi = "";
        EXPECT(jitdump_load(dump, &function, NULL) == 0);
    }
    for (int i = 0; i < FUNCTIONS_EACH; i++)
        run_code(first + i * SLOT, 3000);
    return NULL;
}

static void use_threads(void)
{
    open_dump(0);
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, write_and_run, memory + i * FUNCTIONS_EACH * SLOT);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void use_move(void)
{
    open_dump(0);
    uint64_t id;
    memcpy(memory, countdown, sizeof countdown);
    struct jitdump_function function = describe("wanderer", memory);
    EXPECT(jitdump_load(dump, &function, &id) == 0);
    uint8_t *moved = memcpy(memory + SLOT, countdown, sizeof countdown);
    EXPECT(jitdump_move(dump, id + 1, (uintptr_t)memory, (uintptr_t)moved, 6) == -ENOENT);
    EXPECT(jitdump_move(dump, id, (uintptr_t)memory, (uintptr_t)moved, sizeof countdown) == 0);
    run_code(moved, 100000);
}

static void *keep_writing(void *unused)
{
    while (!stopping)
        EXPECT(load("parent") == 0);
    return NULL;
}

/* The other thread is likely to hold the lock at some fork. Odd children write nothing. */
static void use_fork(void)
{
    open_dump(0);
    pthread_t thread;
    pthread_create(&thread, NULL, keep_writing, NULL);
    for (int i = 0; i < FORKS; i++) {
        if (fork() == 0)
            _exit((i % 2 == 0 && load("child") != 0) || jitdump_close(dump) != 0);
    }
    stopping = true;
    pthread_join(thread, NULL);
    for (int status; wait(&status) > 0;)
        EXPECT(status == 0);
    EXPECT(load("parent") == 0);
}

static void pass_bad_arguments(void)
{
    struct jitdump *other;
    struct jitdump_options options = {.size = sizeof options, .directory = "absent"};
    EXPECT(jitdump_open(&options, &other) == -ENOENT && !other);
    EXPECT(jitdump_note(other, "text") == -EINVAL && jitdump_close(other) == -EINVAL);
    options.directory = ".";
    EXPECT(jitdump_open(&options, &other) == -EBUSY);
    options.flags = 1 << 20;
    EXPECT(jitdump_open(&options, &other) == -EINVAL);

    struct jitdump_function function = describe("unreadable", (void *)8);
    EXPECT(jitdump_load(dump, &function, NULL) == -EFAULT);
    function.code_size = (1 << 30) + 1;
    EXPECT(jitdump_load(dump, &function, NULL) == -EOVERFLOW);
    function = describe("outside", countdown);
    function.lines = &(struct jitdump_line){.offset = 7, .line = 1};
    function.line_count = 1;
    EXPECT(jitdump_load(dump, &function, NULL) == -EINVAL);

    struct {
        struct jitdump_function known;
        uint64_t from_the_future;
    } newer = {describe("newer", countdown), 1};
    newer.known.size = sizeof newer;
    EXPECT(jitdump_load(dump, &newer.known, NULL) == -E2BIG);
    newer.from_the_future = 0;
    EXPECT(jitdump_load(dump, &newer.known, NULL) == 0);
}

static void use_failures(void)
{
    open_dump(0);
    pass_bad_arguments();

    off_t size = file_size(jitdump_path(dump));
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){size + 10, before.rlim_max});
    EXPECT(load("too large") == -EFBIG && file_size(jitdump_path(dump)) == size);
    setrlimit(RLIMIT_FSIZE, &before);
    EXPECT(load("fits") == 0 && file_size(jitdump_path(dump)) > size);

    /* As a daemon does; its next file gets the dump's descriptor. */
    for (int fd = 3; fd < 64; fd++)
        close(fd);
    int own = open("own", O_WRONLY | O_CREAT, 0600);
    EXPECT(load("stray") == -EBADF && jitdump_close(dump) == -EBADF);
    EXPECT(file_size("own") == 0 && close(own) == 0);
    exit(0);
}

/* As a runtime with a writer of its own does. Once it has gone, its file is only a leftover. */
static void use_foreign_dump(void)
{
    char path[32];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    int fd = open(path, O_RDWR | O_CREAT, 0600);
    void *marker = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    EXPECT(write(fd, "theirs", 6) == 6 && marker != MAP_FAILED);
    struct jitdump_options options = {.size = sizeof options, .directory = "."};
    EXPECT(jitdump_open(&options, &dump) == -EBUSY && file_size(path) == 6);
    munmap(marker, 1);
    open_dump(0);
}

static void use_full_disk(void)
{
    open_dump(0);
    int result;
    while ((result = load("filler")) == 0)
        continue;
    EXPECT(result == -ENOSPC);
    exit(0);
}

static void write_all_kinds(uint64_t flags)
{
    open_dump(flags);
    struct jitdump_function function = describe("host", countdown);
    const struct jitdump_frame frames[] = {
        {.function = "host", .file = "a.src", .line = 3, .caller = JITDUMP_NO_FRAME},
        {.function = "guest", .file = "b.src", .line = 9, .caller = 0}};
    function.frames = frames;
    function.frame_count = 2;
    function.ranges = &(struct jitdump_range){.offset = 0, .frame = 1};
    function.range_count = 1;
    EXPECT(jitdump_load(dump, &function, NULL) == 0);
    EXPECT(jitdump_unload(dump, function.address, function.code_size, 0) == 0);
    EXPECT(jitdump_note(dump, "a note") == 0);
}

int main(int argc, char **argv)
{
    memory = mmap(NULL, THREADS * FUNCTIONS_EACH * SLOT, PROT_READ | PROT_WRITE | PROT_EXEC,
                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(argc == 2 && memory != MAP_FAILED);
    if (strcmp(argv[1], "threads") == 0)
        use_threads();
    else if (strcmp(argv[1], "move") == 0)
        use_move();
    else if (strcmp(argv[1], "fork") == 0)
        use_fork();
    else if (strcmp(argv[1], "failures") == 0)
        use_failures();
    else if (strcmp(argv[1], "foreign") == 0)
        use_foreign_dump();
    else if (strcmp(argv[1], "full") == 0)
        use_full_disk();
    else if (strcmp(argv[1], "extensions") == 0)
        write_all_kinds(JITDUMP_EXTENSIONS);
    else
        write_all_kinds(JITDUMP_USE_TSC);
    EXPECT(jitdump_close(dump) == 0);
    return 0;
}
