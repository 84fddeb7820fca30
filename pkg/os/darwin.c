/* This file is compiled, but no test runs it, so it holds only what POSIX cannot say. */
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "os/os.h"

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): from mach-o/dyld.h, which lint lacks. */
int _NSGetExecutablePath(char *path, uint32_t *size);
/* NOLINTNEXTLINE(readability-*-declaration*): not every libc that lint runs on declares it. */
void arc4random_buf(void *, size_t);

enum { DARWIN_OPEN_MAX = 10240 };

static char executable_path[PATH_MAX];

/* A shell starts with room for 256 descriptors, and each of our threads takes four. */
__attribute__((constructor)) static void prepare(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < DARWIN_OPEN_MAX) {
        limit.rlim_cur = limit.rlim_max < DARWIN_OPEN_MAX ? limit.rlim_max : DARWIN_OPEN_MAX;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
    _NSGetExecutablePath(executable_path, &(uint32_t){sizeof executable_path});
}

/* Here the monotonic clock does count sleep. */
struct timespec os_uptime(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now;
}

bool os_random(void *bytes, size_t size) {
    arc4random_buf(bytes, size);
    return true;
}

const char *os_executable_path(void) { return executable_path; }
long os_peak_memory(const struct rusage *usage) { return usage->ru_maxrss; }
