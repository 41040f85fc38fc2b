/* Loads each library in turn, runs its `outer`, prints where that lay, and unloads it. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        if (!library)
            return 1;
        unsigned long (*outer)(long, const char *) = dlsym(library, "outer");
        outer(50, "");
        printf("%p\n", (void *)outer);
        dlclose(library);
    }
    return 0;
}
