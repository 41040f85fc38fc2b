#include "record/capture/visit.h"

#include "os/proc_status.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LINE_SIZE = 1024, KERNEL_STACK_SIZE = 4096, STACK_STEP = 64 << 10 };

/* The system call in which a thread waits. */
struct blocked_call {
    long number;
    uint64_t arguments[ARCH_SYSTEM_CALL_ARGUMENTS];
    uint64_t sp, ip;
};

static uint64_t perf_register_bit(unsigned reg)
{
    const struct arch_registers *regs = &arch_host()->regs;
    unsigned number = 0;
    while (regs->dwarf_numbers[number] != (int)reg)
        number++;
    return ARCH_REG_BIT(number);
}

uint64_t visit_register_mask(void)
{
    const struct arch *arch = arch_host();
    uint64_t mask = perf_register_bit(arch->regs.ip) | perf_register_bit(arch->regs.sp);
    /* Unwinding may need these too: vfork keeps its return address in one. */
    for (size_t i = 0; i < ARCH_SYSTEM_CALL_ARGUMENTS; i++)
        mask |= perf_register_bit(arch->system_calls.arguments[i]);
    return mask;
}

/* Gives the length of the text, or -1 with errno set. These files come whole in one read. */
static ssize_t read_text(int fd, char *text, size_t size)
{
    ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
    text[MAX(length, 0)] = '\0';
    return length;
}

static ssize_t read_task_file(int task, const char *name, char *text, size_t size)
{
    AUTO_CLOSE int fd = openat(task, name, O_RDONLY | O_CLOEXEC);
    return read_text(fd, text, size);
}

/* "NUMBER ARGUMENT... SP IP", where the number is -1 outside a system call, as in a page fault. */
static bool parse_call(const char *line, struct blocked_call *call)
{
    uint64_t words[ARRAY_SIZE(call->arguments) + 2] = {0};
    size_t count = 0;
    char *rest;
    call->number = strtol(line, &rest, 10);
    while (*rest == ' ' && count < ARRAY_SIZE(words))
        words[count++] = strtoull(rest, &rest, 16);
    if (count < 2)
        return false;
    memcpy(call->arguments, words, (count - 2) * sizeof *words);
    call->sp = words[count - 2];
    call->ip = words[count - 1];
    return call->sp && call->ip;
}

/* Most waits are in these calls, so that the slower file with the state is seldom needed. */
static bool is_always_interruptible(long number)
{
    return number == SYS_futex || number == SYS_clock_nanosleep || number == SYS_nanosleep ||
           number == SYS_epoll_pwait || number == SYS_ppoll || number == SYS_pselect6;
}

static void read_stack(struct visit *visit, uint64_t sp, size_t limit)
{
    struct process_memory memory = {.tid = visit->tid};
    struct out *stack = &visit->stack;
    for (size_t wanted = 0, got = 0; got == wanted && stack->size < limit; stack->size += got) {
        wanted = MIN(limit - stack->size, (size_t)STACK_STEP);
        got = memory_read_some(&memory, sp + stack->size, out_reserve(stack, wanted), wanted);
    }
    if (memory.failure)
        visit->outcome = memory.failure == ESRCH ? VISIT_GONE : VISIT_DENIED;
}

/* A sample has its registers in the order of their bits in the mask. */
static void set_register(struct visit *visit, uint64_t mask, unsigned reg, uint64_t value)
{
    visit->regs[__builtin_popcountll(mask & (perf_register_bit(reg) - 1))] = value;
}

static void make_sample(struct visit *visit, const struct visit_options *options,
                        const struct blocked_call *call)
{
    const struct arch *arch = arch_host();
    uint64_t mask = options->events->items[options->event].attr.sample_regs_user;
    set_register(visit, mask, arch->regs.ip, call->ip);
    set_register(visit, mask, arch->regs.sp, call->sp);
    for (size_t i = 0; i < ARCH_SYSTEM_CALL_ARGUMENTS; i++)
        set_register(visit, mask, arch->system_calls.arguments[i], call->arguments[i]);
    visit->sample = (struct perf_sample){.event = options->event,
                                         .cpumode = PERF_RECORD_MISC_KERNEL,
                                         .pid = visit->pid,
                                         .tid = visit->tid,
                                         .time = visit->start,
                                         .regs_abi = PERF_SAMPLE_REGS_ABI_64,
                                         .regs = visit->regs,
                                         .stack = out_contents(&visit->stack)};
}

static void read_blocked(struct visit *visit, const struct visit_options *options, int task,
                         const char *line, bool is_thorough)
{
    const struct perf_event_attr *attr = &options->events->items[options->event].attr;
    struct blocked_call call = {0};
    if (!parse_call(line, &call)) {
        visit->outcome = VISIT_GONE;
        return;
    }
    read_stack(visit, call.sp, is_thorough ? TARGET_MAX_STACK : attr->sample_stack_user);
    make_sample(visit, options, &call);
    struct capture_target *target = capture_targets_retain(options->targets, visit->pid);
    if (target)
        visit->snapshot = snapshot_take(target, attr, &visit->sample, false);
    capture_target_release(target);
    char stat[LINE_SIZE];
    visit->is_uninterruptible = !is_always_interruptible(call.number) &&
                                read_task_file(task, "stat", stat, sizeof stat) > 0 &&
                                *proc_stat_field(stat, STAT_STATE) == 'D';
}

/* "TIME-ON-A-CPU TIME-WAITING-FOR-ONE TIMESLICES". A kernel that keeps no count prints zeros. */
static uint64_t read_run_delay(int task)
{
    char line[LINE_SIZE];
    const char *space =
        read_task_file(task, "schedstat", line, sizeof line) > 0 ? strchr(line, ' ') : NULL;
    return space && !str_equal(line, "0 0 0\n") ? strtoull(space, NULL, 10) : RUN_DELAY_UNKNOWN;
}

struct visit *visit_thread(const struct visit_options *options, uint32_t pid, uint32_t tid,
                           bool is_thorough)
{
    struct visit *visit = xmalloc(sizeof *visit);
    *visit = (struct visit){.pid = pid, .tid = tid, .outcome = VISIT_BLOCKED};
    char line[LINE_SIZE];
    snprintf(line, sizeof line, "/proc/%u/task/%u", pid, tid);
    AUTO_CLOSE int task = open(line, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int call = task < 0 ? -1 : openat(task, "syscall", O_RDONLY | O_CLOEXEC);

    /* The shorter the time from here to `end`, the shorter the waits that can be read. */
    visit->start = sample_clock_now(options->clock);
    if (read_text(call, line, sizeof line) < 0)
        visit->outcome = errno == EACCES || errno == EPERM ? VISIT_DENIED : VISIT_GONE;
    else if (str_starts_with(line, "running"))
        visit->outcome = VISIT_RUNNING;
    else
        read_blocked(visit, options, task, line, is_thorough);
    visit->end = sample_clock_now(options->clock);

    visit->run_delay = read_run_delay(task);
    if (visit->outcome == VISIT_BLOCKED && options->reads_kernel_stack) {
        char *text = out_reserve(&visit->kernel_stack, KERNEL_STACK_SIZE);
        ssize_t length = read_task_file(task, "stack", text, KERNEL_STACK_SIZE);
        visit->kernel_stack.size = (size_t)MAX(length, 0);
        visit->kernel_end = sample_clock_now(options->clock);
    }
    return visit;
}

void visit_destroy(struct visit *visit)
{
    if (!visit)
        return;
    out_deinit(&visit->stack);
    out_deinit(&visit->kernel_stack);
    snapshot_destroy(visit->snapshot);
    free(visit);
}
