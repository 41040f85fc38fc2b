/* Allocation that does not return on failure. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* These end the program with status 1 when memory runs out. Check sizes from files first. */
void *xmalloc(size_t size) __attribute__((malloc, returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
/*
 * Like xcalloc, but writes every page at once. A hash table reads a page before it writes it, so a
 * fresh page would fault twice, the second time with a TLB flush on every core.
 */
void *xcalloc_table(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *xreallocarray(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((malloc, returns_nonnull));
char *xstrndup(const char *text, size_t limit) __attribute__((malloc, returns_nonnull));
char *xasprintf(const char *format, ...)
    __attribute__((format(printf, 1, 2), malloc, returns_nonnull));

/*
 * Ends the program as a failed xmalloc does, for memory that comes from a library or from mmap.
 * Going on would blame the input for the failure.
 */
_Noreturn void exit_out_of_memory(void);

/* Sets a function to call before exiting for lack of memory, or NULL. It must not allocate. */
void before_out_of_memory_exit(void (*function)(void));

/*
 * Makes malloc keep freed memory, which suits a command that works in passes and then exits. Each
 * pass frees what the next allocates again, and returning that memory to the kernel in between
 * costs a fault for every page and a TLB flush on every core.
 */
void heap_keep_freed(void);

/*
 * From now on a large block has pages of its own, which go back to the system when it is freed.
 * This is for a command whose memory matters more than its page faults. Left to itself, glibc
 * raises the size with each large block that is freed.
 */
void heap_release_large_blocks(int least_size);

/* Gives free pages back to the system, even those that lie between blocks in use. */
void heap_release_free_pages(void);

/*
 * Announces that tens of megabytes are about to be filled. If heap_keep_freed was called, large
 * blocks then get huge pages, which avoids most page faults and TLB misses for a few MB more.
 */
void heap_expect_growth(void);

/* After heap_expect_growth, this gets huge pages for a pool worker's small blocks too. */
void heap_prepare_worker(uint8_t number);
