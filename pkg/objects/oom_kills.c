#include "objects/oom_kills.h"

#include "base/map.h"
#include "base/timestamp.h"
#include "kube/record.h"
#include "objects/resize_note.h"
#include "json/writer.h"

static oom_kills decode_noted(struct arena *arena, const struct json *object) {
    const char *annotation = annotation_of(object, OOM_ANNOTATION);
    oom_kills kills = {0};
    if (!*annotation) return kills;
    struct arena scratch = {0};
    struct error ignored;
    JSON_EACH (noted, json_parse(&scratch, str_of(annotation), &ignored))
        *VEC_PUSH(arena, &kills) = (struct oom_kill){.container = json_copy(arena, noted, "container"),
                                                     .time = json_time(noted, "time"),
                                                     .level = MAX(json_amount(noted, RESOURCE_MEMORY), 0),
                                                     .is_noted = true};
    arena_release(&scratch);
    return kills;
}

static void add_reported(struct arena *arena, const struct json *pod, const char *statuses, const char *specs,
                         oom_kills *kills) {
    JSON_EACH (status, json_at(pod, statuses)) {
        const struct json *end = json_at(status, "state.terminated");
        if (!text_equal(json_text(end, "reason"), "OOMKilled")) end = json_at(status, "lastState.terminated");
        if (!text_equal(json_text(end, "reason"), "OOMKilled")) continue;
        const char *name = json_text(status, "name");
        int64_t time = json_time(end, "finishedAt");
        bool is_noted = false;
        VEC_EACH (kill, kills) is_noted |= kill->time == time && text_equal(kill->container, name);
        if (is_noted) continue;
        const struct json *resources = json_get(status, "resources");
        if (!json_count(resources)) resources = json_get(json_find(json_at(pod, specs), "name", name), "resources");
        int64_t level =
            resize_note_limit_in_force(pod, name, json_amount(json_get(resources, "limits"), RESOURCE_MEMORY));
        if (level <= 0) level = json_amount(json_get(resources, "requests"), RESOURCE_MEMORY);
        *VEC_PUSH(arena, kills) =
            (struct oom_kill){.container = arena_text(arena, name), .time = time, .level = MAX(level, 0)};
    }
}

const oom_kills *oom_kills_decode(struct arena *arena, const struct json *object) {
    oom_kills kills = decode_noted(arena, object);
    add_reported(arena, object, "status.containerStatuses", "spec.containers", &kills);
    add_reported(arena, object, "status.initContainerStatuses", "spec.initContainers", &kills);
    return kills.len ? memcpy(ARENA_NEW(arena, oom_kills), &kills, sizeof kills) : NULL;
}

void oom_kills_append(struct arena *arena, oom_kills *kills, const oom_kills *more) {
    if (!more) return;
    VEC_EACH (kill, more) *VEC_PUSH(arena, kills) = *kill;
}

struct oom_kill oom_kills_worst(const oom_kills *kills, const char *container, int64_t since) {
    struct oom_kill worst = {0};
    if (!kills) return worst;
    VEC_EACH (kill, kills) {
        bool is_worse = kill->level > worst.level || (kill->level == worst.level && kill->time > worst.time);
        if (is_worse && kill->time >= since && text_equal(kill->container, container)) worst = *kill;
    }
    return worst;
}

bool oom_kills_any_unnoted(const oom_kills *kills) { return kills && !kills->items[kills->len - 1].is_noted; }

oom_kills oom_kills_without_repeats(struct arena *arena, const oom_kills *kills) {
    oom_kills kept = {0};
    struct map latest = {0};
    VEC_EACH (kill, kills) {
        const char *key = arena_printf(arena, "%s %ld", kill->container, kill->level);
        const struct oom_kill *known = map_get(&latest, key);
        if (!known || known->time <= kill->time) map_put(&latest, key, kill);
    }
    VEC_EACH (kill, kills)
        if (map_get(&latest, arena_printf(arena, "%s %ld", kill->container, kill->level)) == kill)
            *VEC_PUSH(arena, &kept) = *kill;
    map_release(&latest);
    return kept;
}

const char *oom_kills_text(struct arena *arena, const oom_kills *kills) {
    struct buf out = {0};
    json_write(&out, "[");
    VEC_EACH (kill, kills)
        json_write(&out, "{'container':%s,'time':%s,'memory':%s}", kill->container, timestamp_text(kill->time).text,
                   amount_text(RESOURCE_MEMORY, kill->level).text);
    json_write(&out, "]");
    return arena_take(arena, &out);
}
