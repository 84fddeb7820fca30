/* Runs another program, without a shell, and collects what it prints. */
#pragma once
#include "base/arena.h"
#include "base/error.h"

struct subprocess {
    const char *const *arguments;   /* Ended by NULL. The first is the program, which is looked for on PATH. */
    const char *const *environment; /* Ours if NULL. */
    bool shares_input;              /* Otherwise its standard input is empty. */
    size_t max_bytes;               /* Of each output, in whole MiB. */
    int64_t deadline;

    struct buf *output;
    struct buf *errors; /* If NULL, its standard error is ours. */
    int exit_status;    /* 0 unless it ran to its end and failed. */
};

/* Fails with ERROR_NOT_FOUND if there is no such program. Messages call the program "it". Past a limit, it is killed.
 */
bool subprocess_run(struct subprocess *process, struct error *err);
