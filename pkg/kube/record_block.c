/* Records as heap blocks with a count of references. */
#include <stdatomic.h>

#include "kube/prototype.h"

/* A record and all that it points to, outside its prototype, are one heap block, after this header. */
struct record_block {
    _Atomic int64_t references;
    const void *prototype; /* NULL unless its source has decode_shared */
    char record[];
};

/* Without a prototype, the record gets all that one would hold. */
static void *decode_from(const void *prototype, struct arena *arena, const struct cache_source *source,
                         const struct json *object) {
    void *record = prototype ? memcpy(arena_alloc(arena, source->record_size), prototype, source->record_size)
                             : prototype_decode(arena, source, object);
    record_decode_identity(arena, object, record);
    return !source->decode || source->decode(arena, object, record, source->context) ? record : NULL;
}

void *record_decode_whole(struct arena *arena, const struct cache_source *source, const struct json *object) {
    return decode_from(NULL, arena, source, object);
}

struct record_input {
    const void *prototype;
    const struct cache_source *source;
    const struct json *object;
};

static bool fill_block(struct arena *arena, const void *context) {
    const struct record_input *input = context;
    return decode_from(input->prototype, arena, input->source, input->object) != NULL;
}

const void *record_make(const struct cache_source *source, const struct json *object) {
    struct record_input input = {.prototype = source->decode_shared ? prototype_acquire(source, object) : NULL,
                                 .source = source,
                                 .object = object};
    size_t size = 0;
    struct record_block *block = arena_pack(sizeof *block, &size, fill_block, &input);
    if (!block) {
        prototype_release(input.prototype);
        return NULL;
    }
    atomic_init(&block->references, 1);
    block->prototype = input.prototype;
    return block->record;
}

static struct record_block *block_of(const void *record) {
    return (struct record_block *)((const char *)record - offsetof(struct record_block, record));
}

const void *record_retain(const void *record) {
    block_of(record)->references++;
    return record;
}

void record_release(const void *record) {
    if (!record || --block_of(record)->references) return;
    prototype_release(block_of(record)->prototype);
    free(block_of(record));
}
