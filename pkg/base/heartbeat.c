#include "base/heartbeat.h"

#include "base/clock.h"

static _Thread_local _Atomic int64_t *watched;

void heartbeat_watch(_Atomic int64_t *last_beat) { watched = last_beat; }

void heartbeat(void) {
    if (watched) *watched = clock_now();
}
