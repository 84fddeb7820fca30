#include "usage/checkpoint_peaks.h"

#include "base/timestamp.h"
#include "json/writer.h"

/* The server allows 256 KiB for all of an object's annotations. This holds about 1,500 pods. */
enum { MAX_TEXT_BYTES = 128 << 10 };

const char *open_peaks_text(struct arena *arena, const struct container_history *container, int64_t saved) {
    struct buf text = {0};
    buf_add_text(&text, timestamp_text(saved).text);
    MAP_EACH (pod, &container->pods) {
        const struct sample_cursor *state = pod->value;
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
        struct sample_cursor state = {.has_cpu = true, .has_memory = true};
        if (!str_next(&entry, ':', &pod) || !take_number(&entry, &state.last_memory) ||
            !take_number(&entry, &state.window_end) || !take_number(&entry, &state.peak) ||
            !take_number(&entry, &state.oom_peak))
            continue;
        state.last_cpu = state.last_memory;
        struct sample_cursor *held = history_cursor(container, arena_str(&arena, pod));
        /* A pod that we have sampled already has a window of its own. */
        if (!held->has_memory) *held = state;
    }
    arena_release(&arena);
}

const char *daily_peaks_text(struct arena *arena, const struct container_history *container, int64_t saved) {
    struct buf out = {0};
    json_write(&out, "{'saved':%s,'days':[", timestamp_text(saved).text);
    for (const struct daily_peak *peak = container->peaks; peak < container->peaks + container->peak_count; peak++)
        json_write(&out, "{'day':%d,'cpu':%d,'memory':%ld,'plateau':%d}", peak->day, peak->cpu, peak->memory,
                   peak->cpu_plateau);
    json_write(&out, "],'kills':[");
    for (const struct sample *kill = container->kills; kill < container->kills + container->kill_count; kill++)
        json_write(&out, "{'time':%s,'memory':%ld}", timestamp_text(kill->time).text, kill->amount);
    json_write(&out, "]}");
    return arena_take(arena, &out);
}

static int64_t amount_at(const struct json *entry, const char *key) {
    return amount_clamp((double)json_int(entry, key, 0));
}

bool daily_peaks_restore(struct container_history *container, const char *text, int64_t saved) {
    struct arena arena = {0};
    struct error ignored;
    const struct json *stored = *text ? json_parse(&arena, str_of(text), &ignored) : NULL;
    JSON_EACH (entry, json_get(stored, "days")) {
        int64_t time = MIN(amount_at(entry, "day"), INT32_MAX) * TIME_DAY;
        RESOURCE_EACH (r)
            history_add_peak(container, r, (struct sample){.time = time, .amount = amount_at(entry, resource_name(r))});
        history_add_plateau(container, (struct sample){.time = time, .amount = amount_at(entry, "plateau")});
    }
    JSON_EACH (entry, json_get(stored, "kills"))
        history_add_kill(container,
                         (struct sample){.time = json_time(entry, "time"), .amount = amount_at(entry, "memory")});
    container->kills_counted_until = history_last_kill(container);
    bool is_current = stored && json_time(stored, "saved") == saved;
    arena_release(&arena);
    return is_current;
}
