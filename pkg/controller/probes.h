/* /healthz, /readyz and /metrics. */
#pragma once
#include "kube/client.h"
#include "net/listener.h"

/* Set by the controller's task, and read by the listener's. */
struct probes {
    const struct kube *clients[2]; /* The second may be NULL. */
    _Atomic int64_t stuck_after;
    const char *_Atomic not_ready; /* the reason, as constant text; NULL when ready */
};

/* Its context is a struct probes. */
listener_handler probes_answer;
