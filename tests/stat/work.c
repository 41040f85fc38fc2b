/*
 * Does a known amount of work: for each word on its command line, or else each line of its input.
 *   fN  takes N page faults     sN  calls getppid N times     wN  writes `watched` N times
 *   cN  takes N page faults in a child
 * It answers each line of input with a line.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096 };

volatile long watched;

static void take_faults(long count)
{
    size_t size = (size_t)count * PAGE;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (long i = 0; i < count; i++)
        ((volatile char *)memory)[i * PAGE] = 1;
    munmap(memory, size);
}

static void obey(const char *order)
{
    long count = strtol(order + 1, NULL, 10);
    if (*order == 'f')
        take_faults(count);
    for (long i = 0; *order == 's' && i < count; i++)
        getppid();
    for (long i = 0; *order == 'w' && i < count; i++)
        watched = i;
    if (*order == 'c' && fork() == 0) {
        take_faults(count);
        _exit(0);
    }
    wait(NULL);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        obey(argv[i]);
    for (char line[64]; argc == 1 && fgets(line, sizeof line, stdin);) {
        obey(line);
        puts("done");
        fflush(stdout);
    }
    return 0;
}
