#include "base/intern.h"

#include <pthread.h>

#include "base/map.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena storage;
static struct map words;

const char *intern_text(struct arena *arena, const char *text) {
    if (text_empty(text)) return "";
    pthread_mutex_lock(&lock);
    char *word = map_get(&words, text);
    if (!word && storage.used + strlen(text) + words.cap * sizeof *words.slots < MIB) {
        word = arena_str(&storage, str_of(text));
        map_put(&words, word, word);
    }
    pthread_mutex_unlock(&lock);
    return word ? word : arena_text(arena, text);
}
