#include "base/heap.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LARGE_BLOCK = 256 << 10, GROWTH_STEP = 16 << 20, PREPARED_SIZE = 30 << 20 };

static bool keeps_freed;
static atomic_bool wants_huge_pages;
static void (*_Atomic out_of_memory_hook)(void);

void before_out_of_memory_exit(void (*function)(void))
{
    out_of_memory_hook = function;
}

void exit_out_of_memory(void)
{
    void (*function)(void) = out_of_memory_hook;
    if (function)
        function();
    fputs("hotline: out of memory\n", stderr);
    _exit(1);
}

static void *check_allocation(void *memory)
{
    if (!memory)
        exit_out_of_memory();
    return memory;
}

static void prefer_huge_pages(void *block, size_t size)
{
    size_t misalignment = (uintptr_t)block % (size_t)getpagesize();
    madvise((char *)block - misalignment, size + misalignment, MADV_HUGEPAGE);
}

/*
 * Only untouched pages can become huge, so for a block near the end of the heap the advice covers
 * the rest of the heap too.
 */
static void *advise_huge_pages(void *block, size_t size)
{
    if (size < LARGE_BLOCK || !wants_huge_pages)
        return block;
    size_t to_heap_end = (uintptr_t)sbrk(0) - (uintptr_t)block;
    prefer_huge_pages(block, to_heap_end - size < 2 * GROWTH_STEP ? to_heap_end : size);
    return block;
}

void *xmalloc(size_t size)
{
    return advise_huge_pages(check_allocation(malloc(size ? size : 1)), size);
}

void *xcalloc(size_t count, size_t size)
{
    return advise_huge_pages(check_allocation(calloc(count ? count : 1, size ? size : 1)),
                             count * size);
}

void *xcalloc_table(size_t count, size_t size)
{
    void *table = xreallocarray(NULL, count, size);
    explicit_bzero(table, count * size); /* A compiler would turn memset into calloc again. */
    return table;
}

void *xreallocarray(void *old, size_t count, size_t size)
{
    return advise_huge_pages(
        check_allocation(reallocarray(old, count ? count : 1, size ? size : 1)), count * size);
}

char *xstrdup(const char *text)
{
    return check_allocation(strdup(text));
}

char *xstrndup(const char *text, size_t limit)
{
    return check_allocation(strndup(text, limit));
}

char *xasprintf(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return check_allocation(length < 0 ? NULL : text);
}

void heap_keep_freed(void)
{
#ifdef M_MMAP_THRESHOLD /* musl's allocator has no settings. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    mallopt(M_TOP_PAD, GROWTH_STEP);
    keeps_freed = true;
#endif
}

void heap_release_large_blocks(int least_size)
{
#ifdef M_MMAP_THRESHOLD
    mallopt(M_MMAP_THRESHOLD, least_size);
#endif
}

void heap_release_free_pages(void)
{
#ifdef M_MMAP_THRESHOLD
    malloc_trim(0);
#endif
}

void heap_expect_growth(void)
{
    wants_huge_pages = keeps_freed;
    heap_prepare_worker(0);
}

/*
 * The advice stays with the memory, from which malloc later cuts this thread's small blocks. A
 * thread that has ended leaves its part of the heap to the next, so once for each worker is enough.
 */
void heap_prepare_worker(uint8_t number)
{
    static atomic_bool is_prepared[UINT8_MAX + 1];
    if (!wants_huge_pages || atomic_exchange(&is_prepared[number], true))
        return;
    void *block = malloc(PREPARED_SIZE);
    if (block)
        advise_huge_pages(block, PREPARED_SIZE);
    free(block);
}
