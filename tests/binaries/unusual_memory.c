/*
 * Runs code from memory that is no ordinary mapping of an ELF file. The memory is of a KIND that
 * `create` knows. Usage:
 *   load KIND LIBRARY       loads a copy of the library, and closes and deletes that at once
 *   exec                    runs a copy of this program from a memfd
 *   jit KIND                generates a function there, and names it in a perf map
 *   members FILE OFFSET...  maps the page at each offset of the file, and calls that offset
 *   huge KIND               moves its own hot function to such memory, or to "private" memory
 *   replace                 puts other code in that function's place
 * With "wait" as the last word, it prints a line and waits for one before it runs the code.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/shm.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, ROUND = 1000000, ANY_ACCESS = PROT_READ | PROT_WRITE | PROT_EXEC };

typedef void function(long);

/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const char LOOP[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";

__attribute__((noinline, section("moved"), aligned(PAGE))) void hot(long count)
{
    for (long i = 0; i < count; i++)
        __asm__ volatile("" : "+r"(i));
}
__asm__(".pushsection moved,\"ax\",@progbits\n.subsection 1\n.skip 8192\n.popsection");

__attribute__((noinline)) static void drive(function *work)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;)
        work(ROUND);
}

static int create(const char *kind, char *path)
{
    if (strcmp(kind, "memfd") != 0) {
        strcpy(path, strcmp(kind, "shm") == 0 ? "/dev/shm/code-XXXXXX" : "./code-XXXXXX");
        return mkstemp(path);
    }
    int fd = memfd_create("code", 0);
    sprintf(path, "/proc/self/fd/%d", fd);
    return fd;
}

static int copy(const char *kind, const char *source, char *path)
{
    int fd = create(kind, path);
    sendfile(fd, open(source, O_RDONLY), NULL, 1 << 24);
    return fd;
}

static function *load(const char *kind, const char *source)
{
    char path[64];
    int fd = copy(kind, source, path);
    void *library = dlopen(path, RTLD_NOW);
    unlink(path);
    close(fd);
    return dlsym(library, "plugin_entry");
}

static void *map_for_jit(const char *kind)
{
    if (strcmp(kind, "shared") == 0)
        return mmap(NULL, PAGE, ANY_ACCESS, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (strcmp(kind, "sysv") == 0) {
        int id = shmget(IPC_PRIVATE, PAGE, 0700);
        void *memory = shmat(id, NULL, SHM_EXEC);
        shmctl(id, IPC_RMID, NULL);
        return memory;
    }
    char path[64];
    int fd = create(kind, path);
    if (strcmp(kind, "kept") != 0)
        unlink(path);
    return ftruncate(fd, PAGE) ? NULL : mmap(NULL, PAGE, ANY_ACCESS, MAP_SHARED, fd, 0);
}

static function *generate(const char *kind)
{
    void *code = memcpy(map_for_jit(kind), LOOP, sizeof LOOP);
    char path[64];
    sprintf(path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx %zx generated\n", (long)code, sizeof LOOP);
    fclose(map);
    puts(path);
    return code;
}

static void map_over_hot(const char *kind, const void *code, size_t size)
{
    static char saved[2 * PAGE];
    memcpy(saved, code, size);
    char path[64] = "";
    int fd = strcmp(kind, "private") == 0 ? -1 : create(kind, path);
    if (fd >= 0 && write(fd, saved, sizeof saved) < 0)
        abort();
    unlink(path);
    int flags = MAP_PRIVATE | MAP_FIXED | (fd < 0 ? MAP_ANONYMOUS : 0);
    if (mmap(hot, sizeof saved, ANY_ACCESS, flags, fd, 0) != hot)
        abort();
    memcpy(hot, saved, size);
    mprotect(hot, sizeof saved, PROT_READ | PROT_EXEC);
}

static void wait_for_recorder(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (write(STDOUT_FILENO, "\n", 1) == 1)
        getchar();
}

int main(int argc, char **argv)
{
    const char *mode = argv[1];
    function *work = hot;
    if (strcmp(mode, "load") == 0) {
        work = load(argv[2], argv[3]);
    } else if (strcmp(mode, "exec") == 0) {
        char path[64];
        return fexecve(copy("memfd", argv[0], path), (char *[]){"copy", "plain", NULL}, environ);
    } else if (strcmp(mode, "jit") == 0) {
        work = generate(argv[2]);
    } else if (strcmp(mode, "members") == 0) {
        for (int i = 3; i < argc; i++) {
            long offset = atol(argv[i]);
            char *page = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE,
                              open(argv[2], O_RDONLY), offset / PAGE * PAGE);
            drive((function *)(page + offset % PAGE));
        }
        return 0;
    } else if (strcmp(mode, "huge") == 0) {
        map_over_hot(argv[2], hot, 2 * PAGE);
    } else if (strcmp(mode, "replace") == 0) {
        map_over_hot("private", LOOP, sizeof LOOP);
    }
    if (strcmp(argv[argc - 1], "wait") == 0)
        wait_for_recorder();
    drive(work);
    __asm__ volatile("");
    return 0;
}
