/* A label selector reads back the same from the text that we write for it. */
#include "kube/selector.h"
#include "fuzz.h"

static void fuzz(struct arena *arena, struct str input, struct error *err) {
    static const struct label items[] = {{"a", "1"}, {"b", ""}};
    const struct labels labels = {items, COUNT(items)};
    struct selector selector, again;
    if (!selector_parse(arena, input, &selector, err)) return;
    const char *text = selector_text(arena, &selector);
    MUST(selector_parse(arena, str_of(text), &again, err));
    MUST(text_equal(text, selector_text(arena, &again)));
    MUST(selector_matches(&selector, &labels) == selector_matches(&again, &labels));
}
