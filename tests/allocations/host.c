/* A C program that runs a plugin, whose C++ library is then not among the global symbols. */
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv)
{
    if (dlerror() != NULL)
        return 3;
    int (*run)(void) = dlsym(dlopen(argv[1], RTLD_NOW | RTLD_LOCAL), "run");
    return run();
}
