/* An HTTP server on loopback that answers each request with the next reply of a script. */
#pragma once
#include "base/buf.h"

/* A reply is raw bytes, or "STATUS [Header: value|]... BODY" after an equals sign, which gets its framing added:
 * "=429 Retry-After: 0|slow down". Either may end in THEN_CLOSE. An empty reply says nothing and keeps waiting. */
#define THEN_CLOSE "\f"

enum { SCRIPT_MAX_STEPS = 16 };

struct scripted_server {
    const char *replies[SCRIPT_MAX_STEPS];
    struct short_text url;

    /* Read these after server_finish. */
    char requests[SCRIPT_MAX_STEPS][1024];
    size_t request_count, connection_count;

    int listener;
    struct task *task;
};

void server_start(struct scripted_server *server);
void server_finish(struct scripted_server *server);
