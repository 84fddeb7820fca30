#include "kube/prototype.h"

#include <pthread.h>

#include "base/id_map.h"
#include "base/map.h"

/* One that is larger than this is not shared. */
enum { LARGEST_SHARED_WORDS = 1024 };

/* A prototype and all that it points to are one heap block, after this header. */
struct prototype_block {
    uint32_t references, word_count;
    char key[sizeof(uint64_t) * 2]; /* Of its hash; "" if it is not in the table. */
    uint64_t words[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the table and the references */
static struct map table;

void *prototype_decode(struct arena *arena, const struct cache_source *source, const struct json *object) {
    struct record *prototype = arena_alloc(arena, source->record_size);
    record_decode_kinship(arena, object, prototype);
    if (source->decode_shared) source->decode_shared(arena, object, prototype, source->context);
    return prototype;
}

/* A pointer into the prototype itself counts by its offset, since two copies lie at different addresses. */
static bool points_inside(const uint64_t *words, size_t count, size_t i) {
    return words[i] - (uintptr_t)words <= count * sizeof *words;
}

static uint64_t hash_of(const uint64_t *words, size_t count) {
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = id_mix(hash, points_inside(words, count, i) ? words[i] - (uintptr_t)words : words[i]);
    return hash;
}

static bool is_equal(const struct prototype_block *block, const uint64_t *words, size_t count) {
    if (block->word_count != count) return false;
    for (size_t i = 0; i < count; i++) {
        uint64_t shift = points_inside(words, count, i) ? (uintptr_t)block->words - (uintptr_t)words : 0;
        if (block->words[i] != words[i] + shift) return false;
    }
    return true;
}

static struct prototype_block *retain_equal(const char *key, const uint64_t *words, size_t count) {
    pthread_mutex_lock(&lock);
    struct prototype_block *block = map_get(&table, key);
    if (block && !is_equal(block, words, count)) block = NULL;
    if (block) block->references++;
    pthread_mutex_unlock(&lock);
    return block;
}

struct prototype_input {
    const struct cache_source *source;
    const struct json *object;
};

static bool fill_block(struct arena *arena, const void *context) {
    const struct prototype_input *input = context;
    return prototype_decode(arena, input->source, input->object) != NULL;
}

static struct prototype_block *make_block(const struct cache_source *source, const struct json *object, size_t size) {
    struct prototype_block *block =
        arena_pack(sizeof *block, &size, fill_block, &(struct prototype_input){.source = source, .object = object});
    *block = (struct prototype_block){.references = 1, .word_count = (uint32_t)(size / sizeof(uint64_t))};
    return block;
}

const void *prototype_acquire(const struct cache_source *source, const struct json *object) {
    uint64_t words[LARGEST_SHARED_WORDS] = {0};
    struct arena trial = arena_over(words, sizeof words);
    prototype_decode(&trial, source, object);
    size_t size = trial.used, count = size / sizeof *words;
    arena_release(&trial);
    if (size > sizeof words) return make_block(source, object, size)->words;

    struct short_text key = short_printf("%lx", hash_of(words, count) >> 4);
    struct prototype_block *block = retain_equal(key.text, words, count);
    if (block) return block->words;
    block = make_block(source, object, size);
    pthread_mutex_lock(&lock);
    if (!map_get(&table, key.text)) {
        stpcpy(block->key, key.text);
        map_put(&table, block->key, block);
    }
    pthread_mutex_unlock(&lock);
    return block->words;
}

void prototype_release(const void *prototype) {
    if (!prototype) return;
    struct prototype_block *block =
        (struct prototype_block *)((const char *)prototype - offsetof(struct prototype_block, words));
    pthread_mutex_lock(&lock);
    bool is_unused = --block->references == 0;
    if (is_unused && *block->key) map_remove(&table, block->key);
    pthread_mutex_unlock(&lock);
    if (is_unused) free(block);
}
