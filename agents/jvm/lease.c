#include "lease.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

struct watcher {
    int fd;
    void (*expire)(void *context);
    void *context;
};

int lease_open(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || (flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK))
        return fd;
    close(fd);
    return -1;
}

static void *wait_for_expiry(void *argument)
{
    struct watcher *watcher = argument;
    pthread_setname_np(pthread_self(), "hotline-lease");
    while (flock(watcher->fd, LOCK_SH) != 0 && errno == EINTR)
        continue;
    watcher->expire(watcher->context);
    close(watcher->fd);
    free(watcher);
    return NULL;
}

int lease_watch(int fd, void (*expire)(void *context), void *context)
{
    struct watcher *watcher = malloc(sizeof *watcher);
    int result = ENOMEM;
    if (watcher) {
        *watcher = (struct watcher){fd, expire, context};
        /* The JVM does not know this thread, so its signals must go to others. */
        sigset_t all, before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        pthread_t thread;
        result = pthread_create(&thread, NULL, wait_for_expiry, watcher);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        if (!result)
            pthread_detach(thread);
    }
    if (result) {
        close(fd);
        free(watcher);
    }
    return result;
}
