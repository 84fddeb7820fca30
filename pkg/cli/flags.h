/* Tables of flags. The parser, --help and completion all walk them. */
#pragma once
#include "base/arena.h"
#include "base/error.h"

enum flag_type {
    FLAG_BOOL,     /* bool */
    FLAG_TEXT,     /* const char *, NULL if not given */
    FLAG_TEXTS,    /* text_list; may be repeated */
    FLAG_INT,      /* int64_t */
    FLAG_FLOAT,    /* double */
    FLAG_DURATION, /* int64_t milliseconds */
};

/* What completion offers for a flag's value or for a command's arguments. */
enum completion {
    COMPLETE_NOTHING,
    COMPLETE_FILES,
    COMPLETE_CONTEXTS,
    COMPLETE_CLUSTERS,
    COMPLETE_USERS,
    COMPLETE_NAMESPACES,
    COMPLETE_SERVICES,
    COMPLETE_WORKLOADS,
    COMPLETE_OUTPUTS,  /* the command's .outputs */
    COMPLETE_SETTINGS, /* KEY= */
};

/* A table ends with {0}. */
struct flag {
    const char *name;
    char letter;
    enum flag_type type;
    size_t at;              /* offset in the options struct */
    const char *value_name; /* in help: --min N */
    const char *fallback;   /* stored if the flag is not given */
    const char *bare;       /* makes the value optional: this is stored if no =VALUE follows */
    const char *choices;    /* comma-separated; anything else is refused */
    const char *help;
    enum completion complete;
    bool repeats; /* the command reads each use of it from the line */
};

/* Converts the text and stores it in the options. Fails with ERROR_USAGE. */
bool flag_store(const struct flag *flag, const char *text, void *options, struct arena *arena, struct error *err);
static inline bool flag_needs_value(const struct flag *flag) { return flag->type != FLAG_BOOL && !flag->bare; }
