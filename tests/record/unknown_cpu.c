/* Preloaded, it makes the kernel seem to report a kind of CPU that Hotline does not know. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/auxv.h>

unsigned long getauxval(unsigned long type)
{
    unsigned long (*real)(unsigned long) = dlsym(RTLD_NEXT, "getauxval");
    return type == AT_PLATFORM ? (unsigned long)"sparc64" : real(type);
}
