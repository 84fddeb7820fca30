/* A small HTTP server for probes and scrapes: one GET a connection, all served by one task that never waits for a
 * client. */
#pragma once
#include "base/buf.h"
#include "base/error.h"

/* When all places are taken, a new connection displaces the oldest, so idle clients cannot keep a probe out. */
enum { LISTENER_MAX_CONNECTIONS = 64, LISTENER_MAX_REQUEST_BYTES = 8 << 10 };

/* A reply's plain text. */
struct listener_reply {
    struct buf body;
    /* For a body that is too long to hold, or NULL. It is called whenever all has been sent: it appends a part, and
     * returns whether more follow. `place` starts empty, and is for it to note how far it has come. */
    bool (*add_part)(struct buf *body, struct buf *place);
};
/* Fills the reply and returns the status. It must not block. */
typedef int listener_handler(void *context, struct str path, struct listener_reply *reply);

struct listener;
/* The address is HOST:PORT or :PORT. Returns NULL on failure. */
struct listener *listener_open(const char *address, listener_handler *handle, void *context, struct error *err);
/* Ignores NULL. */
void listener_close(struct listener *listener);
