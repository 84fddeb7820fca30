/* Lets long work show that it advances, so that whoever watches its thread does not take it for stuck. */
#pragma once
#include "base/common.h"

/* From now on the calling thread's beats write clock_now() here. NULL ends that. */
void heartbeat_watch(_Atomic int64_t *last_beat);
void heartbeat(void);
