/* A library that needs no relocation, so that it runs wherever its code is mapped. */
#ifndef INNER
#define INNER plugin_inner
#endif

static __attribute__((noinline)) void INNER(long count)
{
    for (long i = 0; i < count; i++)
        __asm__ volatile("" : "+r"(i));
}

void plugin_entry(long count)
{
    INNER(count);
    __asm__ volatile("");
}
