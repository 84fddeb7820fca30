#include "objects/resize_note.h"

#include "base/timestamp.h"
#include "json/writer.h"

static const struct json *parse_note(struct arena *scratch, const struct json *pod) {
    const char *text = annotation_of(pod, RESIZE_ANNOTATION);
    struct error unreadable;
    return *text ? json_parse(scratch, str_of(text), &unreadable) : NULL;
}

static int64_t bounded_int(const struct json *object, const char *key, int64_t least, int64_t most) {
    return MAX(least, MIN(json_int(object, key, least), most));
}

static struct memory_raise decode_raise(const struct json *entry) {
    const struct json *raise = json_get(entry, "raise");
    return (struct memory_raise){.from = bounded_int(raise, "from", 0, POD_RESOURCES_MAX),
                                 .to = bounded_int(raise, "to", 0, POD_RESOURCES_MAX),
                                 .run = (int32_t)bounded_int(raise, "run", RAISED_WHILE_STARTING, INT32_MAX),
                                 .tries = (int32_t)bounded_int(raise, "tries", 0, INT16_MAX)};
}

static void decode_sizes(const struct json *noted, const struct json *spec, struct sizes *sizes) {
    const struct json *resources = noted ? noted : json_get(spec, "resources");
    RESOURCE_EACH (r) {
        sizes->requests[r] = json_amount(json_get(resources, "requests"), r);
        sizes->limits[r] = json_amount(json_get(resources, "limits"), r);
    }
}

static struct container_note *decode_containers(struct arena *arena, const struct json *entries,
                                                const struct json *pod) {
    const struct json *lists[] = {json_at(pod, "spec.initContainers"), json_at(pod, "spec.containers")};
    struct container_note *all = ARENA_ARRAY(arena, struct container_note, json_count(lists[0]) + json_count(lists[1]));
    struct container_note *next = all;
    for (size_t i = 0; i < COUNT(lists); i++) {
        JSON_EACH (spec, lists[i]) {
            const struct json *entry = json_get(entries, json_text(spec, "name"));
            decode_sizes(json_get(entry, "original"), spec, &next->original);
            decode_sizes(json_get(entry, "before"), spec, &next->before);
            next++->raise = decode_raise(entry);
        }
    }
    return all;
}

const struct resize_note *resize_note_decode(struct arena *arena, const struct json *pod) {
    struct arena scratch = {0};
    const struct json *stored = parse_note(&scratch, pod);
    struct resize_note *note = stored ? ARENA_NEW(arena, struct resize_note) : NULL;
    if (note) {
        note->containers = decode_containers(arena, json_get(stored, "containers"), pod);
        note->asked_at = json_time(stored, "asked");
        note->shrunk_at = json_time(stored, "shrunk");
        note->restored_at = json_time(stored, "restored");
        note->refusal = json_copy(arena, stored, "refused.reason");
        RESOURCE_EACH (r) {
            const struct json *refusal = json_get(json_get(stored, "refused"), resource_name(r));
            note->refusals[r] =
                (struct resize_refusal){.fall_until = json_time(refusal, "fallUntil"),
                                        .rise_until = json_time(refusal, "riseUntil"),
                                        .request = bounded_int(refusal, "request", 0, POD_RESOURCES_MAX)};
        }
    }
    arena_release(&scratch);
    return note;
}

int64_t resize_note_limit_in_force(const struct json *pod, const char *container, int64_t shown) {
    struct arena scratch = {0};
    struct memory_raise raise = decode_raise(json_get(json_get(parse_note(&scratch, pod), "containers"), container));
    arena_release(&scratch);
    return raise.from && shown <= raise.to ? MIN(shown, raise.from) : shown;
}

static void write_amounts(struct buf *out, const char *key, const int64_t amounts[RESOURCE_COUNT]) {
    json_write(out, "%s:{", key);
    RESOURCE_EACH (r)
        if (amounts[r] != AMOUNT_UNSET) json_write(out, "%s:%s", resource_name(r), amount_text(r, amounts[r]).text);
    json_write(out, "}");
}

static void write_sizes(struct buf *out, const char *key, const struct sizes *sizes) {
    json_write(out, "%s:{", key);
    write_amounts(out, "requests", sizes->requests);
    write_amounts(out, "limits", sizes->limits);
    json_write(out, "}");
}

static void write_moment(struct buf *out, const char *key, int64_t time) {
    if (time) json_write(out, "%s:%s", key, timestamp_text(time).text);
}

static void write_refusals(struct buf *out, const struct resize_note *note) {
    json_write(out, "'refused':{'reason':%s", note->refusal);
    RESOURCE_EACH (r) {
        json_write(out, "%s:{", resource_name(r));
        write_moment(out, "fallUntil", note->refusals[r].fall_until);
        write_moment(out, "riseUntil", note->refusals[r].rise_until);
        if (note->refusals[r].request) json_write(out, "'request':%ld", note->refusals[r].request);
        json_write(out, "}");
    }
    json_write(out, "}");
}

const char *resize_note_text(struct arena *arena, const struct resize_note *note, const struct containers *containers) {
    struct buf out = {0};
    json_write(&out, "{'containers':{");
    for (size_t i = 0; i < containers->len; i++) {
        const struct container_note *entry = &note->containers[i];
        if (containers->items[i].role == CONTAINER_INIT) continue;
        json_write(&out, "%s:{", containers->items[i].name);
        write_sizes(&out, "original", &entry->original);
        if (note->shrunk_at) write_sizes(&out, "before", &entry->before);
        if (entry->raise.from)
            json_write(&out, "'raise':{'from':%ld,'to':%ld,'run':%d,'tries':%d}", entry->raise.from, entry->raise.to,
                       entry->raise.run, entry->raise.tries);
        json_write(&out, "}");
    }
    json_write(&out, "}");
    write_moment(&out, "asked", note->asked_at);
    write_moment(&out, "shrunk", note->shrunk_at);
    write_moment(&out, "restored", note->restored_at);
    if (*note->refusal) write_refusals(&out, note);
    json_write(&out, "}");
    return arena_take(arena, &out);
}
