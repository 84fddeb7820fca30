/* A target defines fuzz(), which libFuzzer calls with each input. Besides surviving, it checks what must hold. */
#pragma once
#include <stdio.h>

#include "base/arena.h"
#include "base/error.h"

#define MUST(condition)                                                                                                \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

static void fuzz(struct arena *arena, struct str input, struct error *err);

/* Feeds a streaming parser the input in pieces of this many bytes: while (next_piece(&rest, 3, &piece)). */
static inline bool next_piece(struct str *rest, size_t size, struct str *piece) {
    *piece = (struct str){rest->ptr, MIN(size, rest->len)};
    *rest = (struct str){rest->ptr + piece->len, rest->len - piece->len};
    return piece->len > 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len) {
    struct arena arena = {0};
    struct error err = {0};
    fuzz(&arena, (struct str){(const char *)bytes, len}, &err);
    arena_release(&arena);
    return 0;
}
