#include "vertical/change/lessons.h"

#include "model/sizing/staging.h"
#include "json/merge.h"
#include "json/writer.h"

const struct json *lessons_read(struct arena *arena, const struct json *object) {
    const char *text = annotation_of(object, LEAST_ANNOTATION);
    struct error damaged;
    return *text ? json_parse(arena, str_of(text), &damaged) : NULL;
}

/* Admission may have filled in a value that the template leaves out, so such a pod is known by not having the other. */
static bool has_value(int64_t actual, int64_t from, int64_t to) {
    return from == to || (from == AMOUNT_UNSET ? actual != to : actual == from);
}

bool change_starts_from(const struct resource_change *change, const struct pod *pod) {
    for (size_t i = 0; i < change->before.len; i++) {
        const struct container *from = &change->before.items[i], *to = &change->after.items[i];
        const struct container *actual = containers_find(&pod->containers, from->name);
        if (!actual) return false;
        RESOURCE_EACH (r)
            if (!has_value(actual->requests[r], from->requests[r], to->requests[r]) ||
                !has_value(actual->limits[r], from->limits[r], to->limits[r]))
                return false;
    }
    return true;
}

static void write_kills(struct arena *arena, const struct json *object, const struct containers *containers,
                        const struct snapshot *pods, struct buf *out) {
    oom_kills all = {0}, kept = {0};
    oom_kills_append(arena, &all, oom_kills_decode(arena, object));
    SNAPSHOT_EACH (struct pod, pod, pods) oom_kills_append(arena, &all, pod->kills);
    VEC_EACH (container, containers) {
        /* The worst may be about to expire, so the worst of those after it are kept too. */
        for (struct oom_kill kill = {.time = -1}; (kill = oom_kills_worst(&all, container->name, kill.time + 1)).level;)
            *VEC_PUSH(arena, &kept) = kill;
    }
    if (kept.len) json_write(out, "%s:%s", OOM_ANNOTATION, oom_kills_text(arena, &kept));
}

/* A kill blames memory. A crash loop may come of a heap that does not fit as well as of a start too slow for a probe.
 */
static bool is_to_blame(const struct resource_change *undoing, const struct snapshot *pods, const char *name,
                        enum resource r) {
    SNAPSHOT_EACH (struct pod, pod, pods) {
        const struct container *container = containers_find(&pod->containers, name);
        if (!container || !change_starts_from(undoing, pod)) continue;
        if (container->oom_killed ? r == RESOURCE_MEMORY : staging_crash_loops(pod, container)) return true;
    }
    return false;
}

void lessons_write(struct arena *arena, const struct json *object, const struct resource_change *undoing,
                   const struct snapshot *pods, struct buf *out) {
    write_kills(arena, object, &undoing->before, pods, out);
    const struct json *known = lessons_read(arena, object), *least = known;
    for (size_t i = 0; i < undoing->before.len; i++) {
        const struct container *failed = &undoing->before.items[i], *earlier = &undoing->after.items[i];
        RESOURCE_EACH (r) {
            int64_t low = failed->requests[r],
                    high = earlier->requests[r] == AMOUNT_UNSET ? earlier->limits[r] : earlier->requests[r];
            if (low >= high || !is_to_blame(undoing, pods, failed->name, r)) continue;
            int64_t halfway = MIN(whole_up(r, low + (high - low + 1) / 2), high);
            least = json_merge(
                arena, least,
                json_format(arena, "{%s:{%s:%s}}", failed->name, resource_name(r), amount_text(r, halfway).text));
        }
    }
    if (least != known) json_write(out, "%s:%s", LEAST_ANNOTATION, json_format(arena, "%p", (const void *)least));
}
