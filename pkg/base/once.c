#include "base/once.h"

#include "base/log.h"

bool once_is_news(struct once *once, const char *text) {
    uint64_t before = once->said;
    once->said = text_empty(text) ? 0 : str_hash(str_of(text));
    return once->said && once->said != before;
}

void once_warn(struct once *once, const char *format, ...) {
    struct buf message = {0};
    BUF_ADD_FORMATTED(&message, format);
    if (once_is_news(once, message.ptr)) log_warning("%s", message.ptr);
    buf_release(&message);
}

bool once_set_is_news(struct once_set *set, const char *subject, const char *finding) {
    struct short_text key = short_printf("%lx %lx", str_hash(str_of(subject)), str_hash(str_of(finding)));
    if (map_get(&set->present.findings, key.text)) return false;
    map_put(&set->present.findings, arena_text(&set->present.keys, key.text), set);
    return !map_get(&set->previous.findings, key.text);
}

void once_set_sweep(struct once_set *set) {
    map_release(&set->previous.findings);
    arena_release(&set->previous.keys);
    *set = (struct once_set){.previous = set->present};
}

void once_set_release(struct once_set *set) {
    once_set_sweep(set);
    once_set_sweep(set);
}
