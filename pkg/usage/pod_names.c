#include "usage/pod_names.h"

#include <stdio.h>

/* The API server cuts a generated name's stem to 58 characters, and adds 5 at random. */
enum { LONGEST_STEM = 58, RANDOM_LEN = 5, SHORTEST_HASH = 6, LONGEST_HASH = 10, SCHEDULE_LEN = 8, MAX_KEY = 160 };
#define HEX DIGITS "abcdef"
#define NO_VOWELS DIGITS "bcdfghjklmnpqrstvwxz"
#define ALPHANUMERIC NO_VOWELS "aeiouy"

/* A CronJob's Jobs carry their time in minutes. No template hash begins with these digits. */
static bool is_schedule(struct str part, bool is_cut) {
    return str_consists_of(part, DIGITS) && (is_cut || (part.len == SCHEDULE_LEN && strchr("23", part.ptr[0])));
}

static bool is_hash(struct str part, bool is_cut) {
    if (part.len > LONGEST_HASH || !(str_consists_of(part, HEX) || str_consists_of(part, NO_VOWELS))) return false;
    return is_cut || (part.len >= SHORTEST_HASH && !is_schedule(part, false));
}

/* `middle` is what stands between "WORKLOAD-" and the random ending. */
static bool middle_fits(const char *kind, struct str middle, bool may_be_cut) {
    if (!middle.len) return may_be_cut || !list_contains("Deployment,CronJob", kind);
    if (list_contains("DaemonSet,ReplicaSet,ReplicationController", kind)) return false;
    bool is_cut = !str_strip_suffix(&middle, "-");
    if (is_cut && !may_be_cut) return false;
    if (text_equal(kind, "Job")) return str_consists_of(middle, DIGITS) && middle.len < SCHEDULE_LEN;
    if (!text_equal(kind, "CronJob")) return is_hash(middle, is_cut);
    struct str schedule, index;
    bool is_indexed = str_cut(middle, '-', &schedule, &index);
    return is_schedule(schedule, is_cut && !is_indexed) && str_consists_of(index, DIGITS);
}

bool pod_name_fits(const char *kind, const char *workload, const char *pod) {
    struct str rest = str_of(pod);
    bool is_named = str_strip_prefix(&rest, workload) && str_strip_prefix(&rest, "-") && rest.len;
    bool has_ordinal = is_named && str_consists_of(rest, DIGITS);
    if (text_equal(kind, "StatefulSet")) return has_ordinal;
    if (has_ordinal && !list_contains("Deployment,CronJob,Job,DaemonSet,ReplicaSet,ReplicationController", kind))
        return true;
    size_t len = strlen(pod);
    if (len <= RANDOM_LEN || !str_consists_of(str_of(pod + len - RANDOM_LEN), ALPHANUMERIC)) return false;
    bool may_be_cut = len == LONGEST_STEM + RANDOM_LEN;
    if (may_be_cut && strncmp(pod, workload, LONGEST_STEM) == 0) return true;
    return is_named && rest.len >= RANDOM_LEN &&
           middle_fits(kind, (struct str){rest.ptr, rest.len - RANDOM_LEN}, may_be_cut);
}

struct candidate {
    const char *kind, *name;
    void *owner;
    struct candidate *next; /* with the same key */
};

static void write_key(char key[MAX_KEY], const char *namespace, const char *name, size_t name_len) {
    snprintf(key, MAX_KEY, "%s/%.*s", namespace, (int)MIN(name_len, (size_t)LONGEST_STEM), name);
}

void pod_names_add(struct pod_names *owners, const char *namespace, const char *kind, const char *name, void *owner) {
    char key[MAX_KEY];
    write_key(key, namespace, name, strlen(name));
    struct candidate *added = ARENA_NEW(&owners->arena, struct candidate);
    *added = (struct candidate){arena_text(&owners->arena, kind), arena_text(&owners->arena, name), owner};
    added->next = map_put(&owners->by_name, arena_text(&owners->arena, key), added);
}

void *pod_names_find(const struct pod_names *owners, const char *namespace, const char *pod) {
    for (size_t len = MIN(strlen(pod), (size_t)LONGEST_STEM); len > 0; len--) {
        if (pod[len] != '-' && len != LONGEST_STEM) continue;
        char key[MAX_KEY];
        write_key(key, namespace, pod, len);
        const struct candidate *found = NULL;
        for (const struct candidate *each = map_get(&owners->by_name, key); each; each = each->next) {
            if (!pod_name_fits(each->kind, each->name, pod)) continue;
            if (found && !(text_equal(found->name, each->name) && text_equal(found->kind, each->kind))) return NULL;
            found = each;
        }
        if (found) return found->owner;
    }
    return NULL;
}

void pod_names_release(struct pod_names *owners) {
    map_release(&owners->by_name);
    arena_release(&owners->arena);
}
