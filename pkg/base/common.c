#include "base/common.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *block) {
    if (block) return block;
    fputs("error: out of memory\n", stderr);
    _Exit(1);
}

void *heap_alloc(size_t size) { return checked(calloc(1, size ? size : 1)); }

void *heap_resize(void *block, size_t size) { return checked(realloc(block, size ? size : 1)); }

char *heap_copy(const char *text) { return checked(strdup(text)); }

void *heap_alloc_named(size_t size, size_t name_at, const char *name) {
    char *block = heap_alloc(size + strlen(name) + 1);
    stpcpy(block + name_at, name);
    return block;
}
