/* A failure: a kind for code to branch on, and a message that each caller prefixes with its context. */
#pragma once
#include "base/common.h"

enum error_kind {
    ERROR_NONE,
    ERROR_FAILED,       /* anything without a kind of its own */
    ERROR_USAGE,        /* the command line is wrong: exit status 2 */
    ERROR_INVALID,      /* malformed input or reply; HTTP 400 and 422 */
    ERROR_NOT_FOUND,    /* a file, an object or a whole API */
    ERROR_EXISTS,       /* HTTP 409 AlreadyExists */
    ERROR_CONFLICT,     /* HTTP 409 Conflict */
    ERROR_UNAUTHORIZED, /* HTTP 401 */
    ERROR_FORBIDDEN,    /* HTTP 403 */
    ERROR_GONE,         /* HTTP 410, or a version that the server has not reached: list again */
    ERROR_BUSY,         /* HTTP 429 */
    ERROR_UNAVAILABLE,  /* HTTP 5xx */
    ERROR_NETWORK,      /* no connection, or a broken one: a write may or may not have happened */
    ERROR_TIMEOUT,      /* a write may or may not have happened */
    ERROR_STOPPED,      /* this task was asked to stop */
};

struct error {
    enum error_kind kind;
    short http_status; /* Of the reply that refused the request, or 0. */
    bool api_missing;  /* With ERROR_NOT_FOUND: the server lacks the resource or subresource, not just one object. */
    char message[768];
};

/* All of these return false, so a failing function can end with `return error_set(...)`. */
bool error_fill(struct error *err, enum error_kind kind, const char *format, ...) PRINTF(3, 4);
bool error_prefix(struct error *err, const char *format, ...) PRINTF(2, 3);
bool error_suffix(struct error *err, const char *format, ...) PRINTF(2, 3);

/* The macros below go through this so that the compiler and the analyser know that they give false. */
static inline bool error_false(UNUSED bool ignored) { return false; }
#define error_set(...) error_false(error_fill(__VA_ARGS__))
/* "context: message" */
#define error_wrap(...) error_false(error_prefix(__VA_ARGS__))
/* "message; next step" */
#define error_hint(...) error_false(error_suffix(__VA_ARGS__))
