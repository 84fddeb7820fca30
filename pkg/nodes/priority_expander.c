#include "nodes/priority_expander.h"

#include <ctype.h>
#include <regex.h>

#include "json/yaml.h"

enum { DECIMAL = 10 };

static bool decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    ((struct priorities_record *)record)->text = json_copy(arena, object, "data.priorities");
    return true;
}

const struct cache_source priorities_source = {.query = {.resource = &kube_config_maps,
                                                         .namespace = PRIORITIES_NAMESPACE,
                                                         .field_selector = "metadata.name=" PRIORITIES_NAME},
                                               .record_size = sizeof(struct priorities_record),
                                               .decode = decode};

/* Counted repeats are unrolled when compiled, and nested ones multiply. */
static bool repeats_too_much(const char *pattern) {
    int64_t product = 1;
    for (const char *at = pattern; *at && product <= PRIORITIES_MAX_REPEATS; at++)
        if ((*at == '{' || *at == ',') && isdigit((unsigned char)at[1]))
            product *= MAX(MIN(strtol(at + 1, NULL, DECIMAL), PRIORITIES_MAX_REPEATS + 1), 1);
    return product > PRIORITIES_MAX_REPEATS;
}

static bool apply_pattern(const struct json *pattern, int64_t priority, struct cluster_snapshot *snapshot,
                          struct error *err) {
    if (strlen(pattern->text) > PRIORITIES_MAX_PATTERN_BYTES || repeats_too_much(pattern->text))
        return error_set(err, ERROR_INVALID, "pattern \"%.60s\" is over %d bytes or %d repeats", pattern->text,
                         PRIORITIES_MAX_PATTERN_BYTES, PRIORITIES_MAX_REPEATS);
    regex_t compiled;
    if (!*pattern->text || regcomp(&compiled, pattern->text, REG_EXTENDED | REG_NOSUB))
        return error_set(err, ERROR_INVALID, "\"%s\" is not a POSIX extended regular expression", pattern->text);
    VEC_EACH (group, &snapshot->groups) {
        if ((group->has_priority && group->priority >= priority) || regexec(&compiled, group->id, 0, NULL, 0)) continue;
        group->has_priority = true;
        group->priority = priority;
    }
    regfree(&compiled);
    return true;
}

static bool apply_all(struct arena *arena, const char *text, struct cluster_snapshot *snapshot, struct error *err) {
    if (!text) return error_set(err, ERROR_NOT_FOUND, "it does not exist");
    const struct json *document = yaml_parse(arena, str_of(text), err);
    if (!document) return false;
    if (!json_is(document, JSON_OBJECT))
        return error_set(err, ERROR_INVALID, "its key priorities must map numbers to lists of patterns");
    size_t patterns = 0;
    JSON_EACH (level, document) {
        int64_t priority;
        if (!str_to_int(str_of(level->key), &priority) || !json_is(level, JSON_ARRAY))
            return error_set(err, ERROR_INVALID, "\"%.60s\" must be a whole number, followed by a list of patterns",
                             level->key);
        patterns += json_count(level);
        if (patterns > PRIORITIES_MAX_PATTERNS)
            return error_set(err, ERROR_INVALID, "it has over %d patterns", PRIORITIES_MAX_PATTERNS);
        JSON_EACH (pattern, level)
            if (!apply_pattern(pattern, priority, snapshot, err)) return false;
    }
    return true;
}

void priorities_apply(struct arena *arena, struct cluster_snapshot *snapshot) {
    struct error err;
    if (apply_all(arena, snapshot->priorities, snapshot, &err)) return;
    VEC_EACH (group, &snapshot->groups) group->has_priority = false;
    error_prefix(&err, "the priority expander is ignoring ConfigMap " PRIORITIES_NAMESPACE "/" PRIORITIES_NAME);
    *VEC_PUSH(arena, &snapshot->problems) = arena_text(arena, err.message);
}
