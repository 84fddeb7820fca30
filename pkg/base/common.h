/* Types, macros and heap allocation that every file uses. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
/* Each argument is evaluated once. The counter gives nested uses names of their own. */
#define MIN(a, b) PICK(a, <, b, __COUNTER__)
#define MAX(a, b) PICK(a, >, b, __COUNTER__)
#define PICK(a, op, b, id) PICK_NAMED(a, op, b, id)
#define PICK_NAMED(a, op, b, id)                                                                                       \
    ({                                                                                                                 \
        __typeof__((a) + (b)) left_##id = (a), right_##id = (b);                                                       \
        left_##id op right_##id ? left_##id : right_##id;                                                              \
    })
#define PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define UNUSED __attribute__((unused))

/* Durations and instants are milliseconds, unless a name says seconds. */
#define TIME_SECOND INT64_C(1000)
#define TIME_MINUTE (60 * TIME_SECOND)
#define TIME_HOUR (60 * TIME_MINUTE)
#define TIME_DAY (24 * TIME_HOUR)
#define TIME_NEVER INT64_MAX

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

enum { PERCENT = 100 };

/* These end the process when memory runs out: all state is in the API, so a restart is the recovery. */
void *heap_alloc(size_t size) __attribute__((returns_nonnull)); /* zeroed */
void *heap_resize(void *block, size_t size) __attribute__((returns_nonnull));
char *heap_copy(const char *text) __attribute__((returns_nonnull));
#define HEAP_NEW(type) ((type *)heap_alloc(sizeof(type)))

void *heap_alloc_named(size_t size, size_t name_at, const char *name) __attribute__((returns_nonnull));
/* A zeroed struct whose last member, a flexible array, holds a copy of the name: a map's value with its own key. */
#define HEAP_NEW_NAMED(type, member, name) ((type *)heap_alloc_named(sizeof(type), offsetof(type, member), name))
