/* A small HTTP server for probes and scrapes: one GET a connection, all served by one task that never waits for a
 * client. */
#pragma once
#include "base/buf.h"
#include "base/error.h"

/* When all places are taken, a new connection displaces the oldest, so idle clients cannot keep a probe out. */
enum { LISTENER_MAX_CONNECTIONS = 64, LISTENER_MAX_REQUEST_BYTES = 8 << 10 };

/* Fills the plain-text body and returns the status. It must not block. */
typedef int listener_handler(void *context, struct str path, struct buf *body);

struct listener;
/* The address is HOST:PORT or :PORT. Returns NULL on failure. */
struct listener *listener_open(const char *address, listener_handler *handle, void *context, struct error *err);
/* Ignores NULL. */
void listener_close(struct listener *listener);
