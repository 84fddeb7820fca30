#include "base/arena.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

enum { SMALLEST_BLOCK = 2000, LARGEST_BLOCK = 120000 };
/* A reset gives up a large block that is this many times what was needed. */
enum { IDLE_ROOM_FACTOR = 8 };

struct arena_block {
    struct arena_block *older;
    size_t size;
    char bytes[];
};

static void use_block(struct arena *arena, struct arena_block *block) {
    arena->next = block->bytes;
    arena->room = block->size;
    ASAN_POISON_MEMORY_REGION(block->bytes, block->size);
}

static void add_block(struct arena *arena, size_t size) {
    struct arena_block *block = heap_resize(NULL, sizeof *block + size);
    *block = (struct arena_block){.older = arena->blocks, .size = size};
    arena->blocks = block;
    use_block(arena, block);
}

static void *take(struct arena *arena, size_t size) {
    size_t padded = (size + 7) & ~(size_t)7;
    if (padded > arena->room || !arena->next)
        add_block(arena, MAX(padded, MIN(arena->used * 2 + SMALLEST_BLOCK, (size_t)LARGEST_BLOCK)));
    void *start = arena->next;
    arena->next += padded;
    arena->room -= padded;
    arena->used += padded;
    ASAN_UNPOISON_MEMORY_REGION(start, size);
    return start;
}

void *arena_alloc(struct arena *arena, size_t size) { return memset(take(arena, size), 0, size); }

char *arena_str(struct arena *arena, struct str text) {
    char *copy = take(arena, text.len + 1);
    if (text.len) memcpy(copy, text.ptr, text.len);
    copy[text.len] = 0;
    return copy;
}

const char *arena_text(struct arena *arena, const char *text) {
    return text_empty(text) ? "" : arena_str(arena, str_of(text));
}

char *arena_take(struct arena *arena, struct buf *buf) {
    char *copy = arena_str(arena, buf_str(buf));
    buf_release(buf);
    return copy;
}

char *arena_printf(struct arena *arena, const char *format, ...) {
    struct buf text = BUF_ON_STACK;
    BUF_ADD_FORMATTED(&text, format);
    return arena_take(arena, &text);
}

static void free_blocks(struct arena_block *block) {
    while (block) {
        struct arena_block *older = block->older;
        free(block);
        block = older;
    }
}

void arena_reset(struct arena *arena) {
    struct arena_block *newest = arena->blocks;
    size_t used = arena->used;
    if (newest && !newest->older && newest->size <= MAX(used * IDLE_ROOM_FACTOR, (size_t)LARGEST_BLOCK)) {
        use_block(arena, newest);
        arena->used = 0;
        return;
    }
    arena_release(arena);
    if (newest) add_block(arena, used + used / 4);
}

void arena_release(struct arena *arena) {
    free_blocks(arena->blocks);
    *arena = (struct arena){0};
}

void *arena_pack(size_t header, size_t *size, bool (*fill)(struct arena *arena, const void *context),
                 const void *context) {
    for (;;) {
        char *block = heap_alloc(header + *size);
        struct arena exact = arena_over(block + header, *size);
        bool wanted = fill(&exact, context);
        if (wanted && !exact.blocks) return block;
        *size = exact.used;
        arena_release(&exact);
        free(block);
        if (!wanted) return NULL;
    }
}

void *vec_grow(struct arena *arena, void *items, size_t len, size_t *cap, size_t item_size) {
    if (!items || len >= *cap) {
        *cap = MAX(len * 2, (size_t)2);
        void *moved = take(arena, *cap * item_size);
        items = items ? memcpy(moved, items, len * item_size) : moved;
    }
    memset((char *)items + len * item_size, 0, item_size);
    return items;
}

const char *text_list_join(struct arena *arena, const text_list *list, const char *separator) {
    struct buf joined = {0};
    VEC_EACH (text, list) {
        buf_separate(&joined, separator);
        buf_add_text(&joined, *text);
    }
    return arena_take(arena, &joined);
}
