#include "record/stacks/stack_holes.h"

#include "arch/arch.h"

#include <sys/uio.h>

enum { PAGE = 4096, MAX_PAGES = (UINT16_MAX + 1) / PAGE };

void stack_holes_close(struct stack_holes *holes, const struct perf_sample *sample, size_t wanted)
{
    const struct arch *arch = arch_host();
    /* With no bytes at all, the thread was touching that very page. */
    struct arch_regs regs;
    if (!sample->stack.size || sample->stack.size >= wanted ||
        !arch_regs_from_sample(&regs, arch, arch->regs.sample_mask, sample->regs))
        return;
    uint64_t hole = arch_regs_sp(&regs) + sample->stack.size;
    uint64_t hash = hash_mix(hole, sample->pid);
    uint64_t *tried = &holes->tried[hash % ARRAY_SIZE(holes->tried)];
    if (*tried == hash)
        return;
    *tried = hash;

    struct iovec pages[MAX_PAGES];
    size_t count = MIN(ALIGN_UP(wanted - sample->stack.size, PAGE) / PAGE, ARRAY_SIZE(pages));
    for (size_t i = 0; i < count; i++)
        pages[i] = (struct iovec){(void *)(uintptr_t)(hole + i * PAGE), 1};
    char bytes[MAX_PAGES];
    process_vm_readv((pid_t)sample->tid, &(struct iovec){bytes, count}, 1, pages, count, 0);
}
