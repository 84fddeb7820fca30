/* One copy, for the life of the process, of each word that many records repeat: a namespace, a kind, a label's key. */
#pragma once
#include "base/arena.h"

/* Safe from any thread. Once the words fill a MiB, a new one is copied into the arena, as by arena_text. */
const char *intern_text(struct arena *arena, const char *text);
