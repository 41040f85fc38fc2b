/* Allocation that does not return on failure. */
#pragma once

#include <stddef.h>

/* These end the program with status 1 when memory runs out. Check sizes from files first. */
void *xmalloc(size_t size) __attribute__((malloc, returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
/* For a hash table, whose every page is read before it is written. Fresh pages would each fault
 * twice, the second time with an interrupt on every core, so they are written here. */
void *xcalloc_table(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *xreallocarray(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((malloc, returns_nonnull));
char *xstrndup(const char *text, size_t limit) __attribute__((malloc, returns_nonnull));
char *xasprintf(const char *format, ...)
    __attribute__((format(printf, 1, 2), malloc, returns_nonnull));

/* Has `function` called before they do so; NULL for none. It must not allocate. */
void before_out_of_memory_exit(void (*function)(void));

/*
 * For a program that works in passes and then ends. Each pass frees what the next allocates again,
 * and giving that back in between costs a fault for every page, and an interrupt on every core.
 */
void heap_keep_freed(void);

/*
 * Says that tens of megabytes are about to be filled. After heap_keep_freed, they then come in huge
 * pages where the kernel has any, which spares most faults and TLB misses for a few MB more.
 */
void heap_expect_growth(void);
