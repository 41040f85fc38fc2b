/* A 32-bit program that needs no 32-bit C library. */
static volatile unsigned sink;

static __attribute__((noinline)) void inner(void)
{
    for (unsigned i = 0; i < 100000000; i++)
        sink = i;
}

static __attribute__((noinline)) void outer(void)
{
    inner();
    sink = 0;
}

void _start(void);

void _start(void)
{
    outer();
    __asm__ volatile("int $0x80" ::"a"(1), "b"(0));
}
