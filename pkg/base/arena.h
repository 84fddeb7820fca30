/* One allocator for each lifetime (a pass, a configuration, a command). Zero is an empty arena. Not thread-safe. */
#pragma once
#include <stdlib.h>

#include "base/buf.h"

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t room;
    size_t used; /* bytes handed out since the last reset */
};

/* Zeroed, and aligned to 8 bytes. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (count)))
char *arena_str(struct arena *arena, struct str text) __attribute__((returns_nonnull));
/* NULL and "" give a shared "". */
const char *arena_text(struct arena *arena, const char *text) __attribute__((returns_nonnull));
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF(2, 3) __attribute__((returns_nonnull));
/* Moves a buffer's text into the arena and releases the buffer. */
char *arena_take(struct arena *arena, struct buf *buf) __attribute__((returns_nonnull));
/* Forgets all allocations, and keeps room for as much again. */
void arena_reset(struct arena *arena);
void arena_release(struct arena *arena);
/* An arena that first fills the caller's memory, which must be aligned. */
static inline struct arena arena_over(void *memory, size_t size) {
    return (struct arena){.next = memory, .room = size};
}
/* One heap block: `header` zeroed bytes, and then all that `fill` allocates. If that is more than *size, which may be
 * 0, it raises *size and tries again. Returns NULL if `fill` returns false. */
void *arena_pack(size_t header, size_t *size, bool (*fill)(struct arena *arena, const void *context),
                 const void *context);

/* A growable array in an arena. Zero is empty. A push may move the items. */
#define VEC(type)                                                                                                      \
    struct {                                                                                                           \
        __typeof__(type) *items;                                                                                       \
        size_t len, cap;                                                                                               \
    }
/* Appends a zeroed item and gives its address. */
#define VEC_PUSH(arena, vec)                                                                                           \
    ((vec)->items = vec_grow(arena, (vec)->items, (vec)->len, &(vec)->cap, sizeof(__typeof__((vec)->items[0])[1])),    \
     &(vec)->items[(vec)->len++])
/* Declares `item` as a pointer to each element of anything with .items and .len. */
#define VEC_EACH(item, vec)                                                                                            \
    for (__typeof__(*(vec)->items) *(item) = (vec)->items; (item) && (item) < (vec)->items + (vec)->len; (item)++)
#define VEC_SORT(vec, compare)                                                                                         \
    ((vec)->len > 1 ? qsort((void *)(vec)->items, (vec)->len, sizeof(__typeof__((vec)->items[0])[1]), compare)         \
                    : (void)0)
void *vec_grow(struct arena *arena, void *items, size_t len, size_t *cap, size_t item_size)
    __attribute__((returns_nonnull));

typedef VEC(const char *) text_list;

const char *text_list_join(struct arena *arena, const text_list *list, const char *separator);
