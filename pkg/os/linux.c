#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/resource.h>

#include "os/os.h"

struct timespec os_uptime(void) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now;
}

bool os_random(void *bytes, size_t size) { return getrandom(bytes, size, 0) == (ssize_t)size; }
const char *os_executable_path(void) { return (const char *)getauxval(AT_EXECFN); }
long os_peak_memory(const struct rusage *usage) { return usage->ru_maxrss * 1024; }
