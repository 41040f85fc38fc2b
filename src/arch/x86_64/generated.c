#include "arch/x86_64/generated.h"

uint64_t arch_read_counter(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}
