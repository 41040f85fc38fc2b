/* The allocation functions of C. Each calls the one that the program would have had without us. */
#include "heap.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

static void *malloc_first(size_t size);
static void free_first(void *block);

static struct {
    void *(*malloc)(size_t size);
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *block, size_t size);
    void (*free)(void *block);
    void *(*aligned_alloc)(size_t alignment, size_t size);
    void *(*memalign)(size_t alignment, size_t size);
    int (*posix_memalign)(void **block, size_t alignment, size_t size);
    void *(*valloc)(size_t size);
    bool is_complete, is_being_found;
} next = {.malloc = malloc_first, .free = free_first};

#define FIND_NEXT(name) (next.name = dlsym(RTLD_NEXT, #name))

/*
 * This happens before there is a second thread, since starting one allocates. False inside dlsym,
 * which in old versions of glibc asks for memory and can do without.
 */
static bool find_next(void)
{
    if (!UNLIKELY(!next.is_complete))
        return true;
    if (next.is_being_found)
        return false;
    next.is_being_found = true;
    FIND_NEXT(malloc);
    FIND_NEXT(calloc);
    FIND_NEXT(realloc);
    FIND_NEXT(free);
    FIND_NEXT(aligned_alloc);
    FIND_NEXT(memalign);
    FIND_NEXT(posix_memalign);
    FIND_NEXT(valloc);
    return next.is_complete = true;
}

static void *malloc_first(size_t size)
{
    return find_next() ? next.malloc(size) : NULL;
}

static void free_first(void *block)
{
    if (find_next())
        next.free(block);
}

__attribute__((noinline)) static void *malloc_slowly(size_t size)
{
    if (!find_next())
        return NULL;
    uint64_t mark = heap_mark();
    void *block = next.malloc(size);
    return mark == heap_mark() ? heap_count_slowly(block, size) : block;
}

EXPORTED void *malloc(size_t size)
{
    return heap_count_quickly(size) ? next.malloc(size) : malloc_slowly(size);
}

/* The C library's headers give the parameters reserved names. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
__attribute__((noinline)) static void free_slowly(void *block)
{
    heap_forget(block);
    next.free(block);
}

EXPORTED void free(void *block)
{
    if (UNLIKELY(block_table_may_have(&heap.blocks, block)))
        free_slowly(block);
    else
        next.free(block);
}

EXPORTED void *calloc(size_t count, size_t size)
{
    if (!find_next())
        return NULL;
    uint64_t mark = heap_mark();
    return heap_count_once(mark, next.calloc(count, size), count * size);
}

/* The old block leaves the table first, since another thread may get its address at once. */
__attribute__((noinline)) static void *realloc_slowly(void *block, size_t size)
{
    uint64_t number = block_table_remove(&heap.blocks, block);
    void *moved = next.realloc(block, size);
    if (number && !moved && size)
        block_table_add(&heap.blocks, block, number);
    else if (number)
        bell_ring(&heap.settings, ALLOC_FREED, number, 0, NULL);
    return moved;
}

EXPORTED void *realloc(void *block, size_t size)
{
    if (!find_next())
        return NULL;
    uint64_t mark = heap_mark();
    bool may_be_sampled = block_table_may_have(&heap.blocks, block);
    return heap_count_once(
        mark, UNLIKELY(may_be_sampled) ? realloc_slowly(block, size) : next.realloc(block, size),
        size);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    find_next();
    uint64_t mark = heap_mark();
    return heap_count_once(mark, next.aligned_alloc(alignment, size), size);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
    find_next();
    uint64_t mark = heap_mark();
    return heap_count_once(mark, next.memalign(alignment, size), size);
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
    find_next();
    uint64_t mark = heap_mark();
    int code = next.posix_memalign(block, alignment, size);
    heap_count_once(mark, code ? NULL : *block, size);
    return code;
}

EXPORTED void *valloc(size_t size)
{
    find_next();
    uint64_t mark = heap_mark();
    return heap_count_once(mark, next.valloc(size), size);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

/* Otherwise all children of a process would choose the same bytes. */
static void restart_sampler(void)
{
    heap_thread.sampler = (struct sampler){0};
}

/* glibc's pthread_atfork is a wrapper of this. musl lacks it, and must still load the library. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
extern int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                             void *library) __attribute__((weak));

/* A call of malloc, as the program would make it, shows whether such calls reach us. */
__attribute__((constructor)) static void announce(void)
{
    int saved_errno = errno;
    if (find_next() && heap_start()) {
        void *(*volatile allocate)(size_t size) = malloc;
        void (*volatile release)(void *block) = free;
        uint64_t calls = heap_thread.slow_calls;
        restart_sampler();
        release(allocate(0));
        bell_ring(&heap.settings, heap_thread.slow_calls != calls ? ALLOC_STARTED : ALLOC_BYPASSED,
                  0, 0, NULL);
        if (__register_atfork)
            __register_atfork(NULL, NULL, restart_sampler, NULL);
    }
    errno = saved_errno;
}
