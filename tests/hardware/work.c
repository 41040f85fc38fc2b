/* Workloads for the tests of hardware and kernels. The first argument names one. */
#define _GNU_SOURCE
#include <linux/bpf.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noclone))

static volatile long sink;

/* Runs for 0.1 s of CPU time, with a few sleeps. */
static inline __attribute__((always_inline)) void work_on(int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    sched_setaffinity(0, sizeof set, &set);
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end; usleep(1))
        for (int i = 0; i < 2000000; i++)
            sink++;
}

static KEEP void on_big_core(int cpu)
{
    work_on(cpu);
}

static KEEP void on_small_core(int cpu)
{
    work_on(cpu);
    sink++;
}

/* Loads a BPF program that only computes, and then becomes `command` with it as descriptor 9. */
static int load_filter(char **command)
{
    enum { LENGTH = 2000 };
    static struct bpf_insn code[LENGTH];
    code[0] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1};
    for (int i = 1; i < LENGTH - 1; i++)
        code[i] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 12345};
    code[LENGTH - 1] = (struct bpf_insn){.code = BPF_JMP | BPF_EXIT};
    union bpf_attr attr = {.prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
                           .insn_cnt = LENGTH,
                           .insns = (unsigned long)code,
                           .license = (unsigned long)"MIT",
                           .prog_name = "multiply"};
    if (dup2((int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof attr), 9) != 9)
        return 77;
    execvp(command[0], command);
    return 1;
}

static int run_filter(void)
{
    static char packet[64];
    static union bpf_attr attr;
    attr.test.prog_fd = 9;
    attr.test.data_in = (unsigned long)packet;
    attr.test.data_size_in = sizeof packet;
    attr.test.repeat = 10000;
    while (clock() < CLOCKS_PER_SEC / 5)
        if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &attr, sizeof attr) != 0)
            return 1;
    return 0;
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "load-filter") == 0)
        return load_filter(argv + 2);
    if (strcmp(argv[1], "run-filter") == 0)
        return run_filter();
    on_big_core(atoi(argv[2]));
    on_small_core(atoi(argv[3]));
    return 0;
}
