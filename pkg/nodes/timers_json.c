#include "nodes/timers_json.h"

#include "json/writer.h"

/* Times are kept within this, so that no sum of them can overflow. */
#define LATEST_TIME (INT64_C(1) << 48)

static void encode_resets(const struct group_timers *group, struct buf *out) {
    json_write(out, "'resets':{'size':%ld,'last':%ld,'manager':%s,'restores':[", group->known_size,
               group->guard.reset_at, group->guard.manager.text);
    for (size_t i = 0; i < SCALE_MAX_RESTORES; i++) json_write(out, "%ld", group->guard.restores[i]);
    json_write(out, "]}");
}

static const char *const refusal_keys[REFUSAL_TIMER_COUNT] = {
    [REFUSAL_FITS] = "fitsSince", [REFUSAL_FUTILE] = "futileSince", [REFUSAL_TRIAL] = "lastTrial"};

static void encode_named(const char *key, const struct map *named, struct buf *out) {
    json_write(out, "%s:{", key);
    size_t written = 0;
    MAP_EACH (entry, named)
        if (written++ < TIMERS_JSON_MAX_NAMES)
            json_write(out, "%s:%ld", entry->key, ((const struct named_timer *)entry->value)->since);
    json_write(out, "}");
}

void timers_encode(const struct node_timers *timers, const char *leader_node, struct buf *out) {
    json_write(out, "{'lastAdd':%ld,'lastRemoval':%ld,'lastFailure':%ld,'groups':{", timers->last_add,
               timers->last_removal, timers->last_failure);
    MAP_EACH (entry, &timers->groups) {
        const struct group_timers *group = entry->value;
        json_write(out, "%s:{'backoffUntil':%ld,'backoffLength':%ld,'failed':%ld,'newestFailure':%ld,'shortSince':%ld",
                   group->id, group->backoff.until, group->backoff.length, group->backoff.failed, group->newest_failure,
                   group->short_since);
        RESOURCE_EACH (r)
            json_write(out, "%s:{'described':%ld,'allocatable':%ld}", resource_name(r), group->described[r],
                       group->allocatable[r]);
        if (group->is_resized) encode_resets(group, out);
        json_write(out, "}");
    }
    json_write(out, "}");
    encode_named("unneededSince", &timers->unneeded, out);
    for (size_t i = 0; i < REFUSAL_TIMER_COUNT; i++)
        if (timers->refusals[i].len) encode_named(refusal_keys[i], &timers->refusals[i], out);
    json_write(out, "'leaderNode':%s}", leader_node);
}

static int64_t number(const struct json *object, const char *path) {
    return MIN(MAX(json_int(object, path, 0), 0), LATEST_TIME);
}

static void decode_resets(const struct json *resets, struct group_timers *group) {
    group->is_resized = resets != NULL;
    group->known_size = number(resets, "size");
    group->guard.reset_at = number(resets, "last");
    group->guard.manager = short_printf("%s", json_text(resets, "manager"));
    JSON_EACH (time, json_get(resets, "restores")) scale_guard_add_restore(&group->guard, number(time, ""));
}

const char *timers_decode(struct arena *arena, struct node_timers *timers, const char *text) {
    struct error ignored;
    const struct json *json = json_parse(arena, str_of(text), &ignored);
    timers->last_add = number(json, "lastAdd");
    timers->last_removal = number(json, "lastRemoval");
    timers->last_failure = number(json, "lastFailure");
    JSON_EACH (entry, json_get(json, "groups")) {
        struct group_timers *group = timers_of_group(timers, entry->key);
        group->backoff = (struct group_backoff){.until = number(entry, "backoffUntil"),
                                                .length = number(entry, "backoffLength"),
                                                .failed = number(entry, "failed")};
        group->newest_failure = number(entry, "newestFailure");
        group->short_since = number(entry, "shortSince");
        decode_resets(json_get(entry, "resets"), group);
        RESOURCE_EACH (r) {
            group->described[r] = number(json_get(entry, resource_name(r)), "described");
            group->allocatable[r] = number(json_get(entry, resource_name(r)), "allocatable");
        }
    }
    JSON_EACH (entry, json_get(json, "unneededSince")) timers_keep(&timers->unneeded, entry->key, number(entry, ""));
    for (size_t i = 0; i < REFUSAL_TIMER_COUNT; i++)
        JSON_EACH (entry, json_get(json, refusal_keys[i]))
            timers_keep(&timers->refusals[i], entry->key, number(entry, ""));
    timers_sweep(timers); /* so that the next plan forgets what it does not confirm */
    return json_text(json, "leaderNode");
}
