#include "vertical/recommender/open_peaks.h"

#include "base/timestamp.h"

/* The server allows 256 KiB for all of an object's annotations. This holds about 1,500 pods. */
enum { MAX_TEXT_BYTES = 128 << 10 };

const char *open_peaks_text(struct arena *arena, const struct container_history *container, int64_t saved) {
    struct buf text = {0};
    buf_add_text(&text, timestamp_text(saved).text);
    MAP_EACH (pod, &container->pods) {
        const struct usage_state *state = pod->value;
        if (state->has_memory && text.len < MAX_TEXT_BYTES)
            buf_printf(&text, " %s:%ld:%ld:%ld:%ld", pod->key, state->last_memory, state->window_end, state->peak,
                       state->oom_peak);
    }
    return arena_take(arena, &text);
}

static bool take_number(struct str *rest, int64_t *number) {
    struct str field;
    return str_next(rest, ':', &field) && str_to_int(field, number) && *number >= 0 && *number <= AMOUNT_MAX;
}

void open_peaks_restore(struct container_history *container, const char *text, int64_t saved) {
    struct str rest = str_of(text), entry, pod;
    if (!str_next(&rest, ' ', &entry) || !str_is(entry, timestamp_text(saved).text)) return;
    struct arena arena = {0};
    while (str_next(&rest, ' ', &entry)) {
        struct usage_state state = {.has_cpu = true, .has_memory = true};
        if (!str_next(&entry, ':', &pod) || !take_number(&entry, &state.last_memory) ||
            !take_number(&entry, &state.window_end) || !take_number(&entry, &state.peak) ||
            !take_number(&entry, &state.oom_peak))
            continue;
        state.last_cpu = state.last_memory;
        struct usage_state *held = container_history_pod(container, arena_str(&arena, pod));
        /* A pod that we have sampled already has a window of its own. */
        if (!held->has_memory) *held = state;
    }
    arena_release(&arena);
}
