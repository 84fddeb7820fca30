#include "settings/edit.h"

#include "json/writer.h"
#include "json/yaml.h"

/* Setting names are lower case with dashes, but an .env file has them in capitals with underscores. */
static const char *usual_spelling(struct arena *arena, struct str typed) {
    char *name = arena_str(arena, typed);
    for (char *c = name; *c; c++)
        if (*c == '_' || (*c >= 'A' && *c <= 'Z')) *c = (char)(*c == '_' ? '-' : *c - 'A' + 'a');
    return setting_find(name) ? name : arena_str(arena, typed);
}

static bool add_change(struct arena *arena, assignments *changes, const char *name, const char *value,
                       struct error *err) {
    const struct setting *setting = setting_find(name);
    VEC_EACH (earlier, changes) {
        if (!text_equal(earlier->name, name)) continue;
        if (setting && setting->type == SETTING_LINES && earlier->value && value)
            earlier->value = arena_printf(arena, "%s\n%s", earlier->value, value);
        else if (!earlier->value != !value || !text_equal(earlier->value, value))
            return error_set(err, ERROR_USAGE, "%s is given twice, with different values; keep one", name);
        return true;
    }
    *VEC_PUSH(arena, changes) = (struct assignment){.name = name, .value = value};
    return true;
}

bool changes_parse_word(struct arena *arena, struct str word, assignments *changes, struct error *err) {
    struct str name, value;
    bool sets = str_cut(word, '=', &name, &value);
    if ((!sets && !str_strip_suffix(&name, "-")) || !name.len)
        return error_set(err, ERROR_USAGE, "\"%.*s\" is neither KEY=VALUE nor KEY-", STR_ARG(name));
    /* A removal names the key exactly, since it may be there to mend a misspelling. */
    if (!sets) return add_change(arena, changes, arena_str(arena, name), NULL, err);
    return add_change(arena, changes, usual_spelling(arena, name), arena_str(arena, value), err);
}

/* As in a shell, a comment begins with a # that follows a space, outside quotes. */
static struct str without_comment(struct str value) {
    char quote = 0;
    for (size_t i = 0; i < value.len; i++) {
        char c = value.ptr[i];
        if (!quote && c == '#' && i && strchr(" \t", value.ptr[i - 1])) return (struct str){value.ptr, i};
        if (quote ? c == quote : c == '"' || c == '\'') quote = (char)(quote ? 0 : c);
    }
    return value;
}

/* Splits [export ][--]KEY=VALUE [# COMMENT], where the value may be quoted. */
static bool split_line(struct str line, struct str *name, struct str *value) {
    str_strip_prefix(&line, "export ");
    str_strip_prefix(&line, "--");
    if (!str_cut(line, '=', name, value)) return false;
    *name = str_trim(*name);
    *value = str_trim(without_comment(*value));
    if (value->len >= 2 && strchr("\"'", value->ptr[0]) && value->ptr[value->len - 1] == value->ptr[0])
        *value = (struct str){value->ptr + 1, value->len - 2};
    return name->len && str_consists_of(*name, LETTERS DIGITS "-_.");
}

static bool next_line(struct str *rest, struct str *line, int *number) {
    while (str_next(rest, '\n', line)) {
        ++*number;
        *line = str_trim(*line);
        if (line->len && line->ptr[0] != '#') return true;
    }
    return false;
}

static bool parse_lines(struct arena *arena, struct str text, assignments *changes, struct error *err) {
    struct str line, name, value;
    for (int number = 0; next_line(&text, &line, &number);) {
        if (!split_line(line, &name, &value))
            return error_set(err, ERROR_INVALID, "line %d: expected KEY=VALUE, like the lines before it", number);
        if (!add_change(arena, changes, usual_spelling(arena, name), arena_str(arena, value), err))
            return error_wrap(err, "line %d", number);
    }
    return true;
}

static const char *text_of_member(struct arena *arena, const char *name, const struct json *member) {
    if (member->type == JSON_NULL) return NULL;
    if (member->type == JSON_OBJECT) return json_format(arena, "%p", member);
    if (member->type != JSON_ARRAY) return member->text;
    const struct setting *setting = setting_find(name);
    struct buf items = {0};
    JSON_EACH (item, member) {
        buf_separate(&items, setting && setting->type == SETTING_LINES ? "\n" : ",");
        buf_add_text(&items, item->type < JSON_ARRAY ? item->text : json_format(arena, "%p", item));
    }
    return arena_take(arena, &items);
}

static bool check_one_document(struct str text, struct error *err) {
    bool begun = false, ended = false;
    struct str line;
    for (int number = 0; next_line(&text, &line, &number);) {
        bool is_marker = str_is(line, "---");
        if (ended && !is_marker)
            return error_set(err, ERROR_INVALID, "line %d: a second YAML document begins; give the ConfigMap alone",
                             number);
        ended |= begun && is_marker;
        begun |= !is_marker;
    }
    return true;
}

/* What `reconfigure -o yaml` prints, kept as a backup. */
static bool parse_listing(struct arena *arena, const struct json *items, assignments *changes, struct error *err) {
    JSON_EACH (item, items)
        if (text_equal(json_text(item, "source"), setting_source_name(FROM_CONFIGMAP)) &&
            !add_change(arena, changes, json_text(item, "name"), json_text(item, "value"), err))
            return false;
    return true;
}

static bool parse_yaml(struct arena *arena, struct str text, assignments *changes, struct error *err) {
    const struct json *document = yaml_parse(arena, text, err);
    if (!document) return yaml_hint_at_slip(text, err);
    if (!check_one_document(text, err)) return false;
    if (document->type != JSON_OBJECT) {
        error_fill(err, ERROR_INVALID, "it holds no settings; write KEY: VALUE or KEY=VALUE, one a line");
        return yaml_hint_at_slip(text, err);
    }
    /* Cluster Autoscaler's list of node groups, as a file of its own. */
    if (json_get(document, "nodeGroups"))
        return add_change(arena, changes, "settings", json_format(arena, "%p", document), err);
    const char *kind = json_text(document, "kind");
    if (!*kind && json_is(json_get(document, "items"), JSON_ARRAY))
        return parse_listing(arena, json_get(document, "items"), changes, err);
    if (*kind && !text_equal(kind, "ConfigMap"))
        return error_set(err, ERROR_INVALID, "it is a %s, not a ConfigMap", kind);
    JSON_EACH (member, *kind ? json_get(document, "data") : document) {
        const char *name = usual_spelling(arena, str_of(member->key));
        if (!add_change(arena, changes, name, text_of_member(arena, name, member), err))
            return error_wrap(err, "line %u", member->line);
    }
    return true;
}

bool changes_parse_file(struct arena *arena, struct str text, assignments *changes, struct error *err) {
    str_strip_prefix(&text, BYTE_ORDER_MARK);
    struct str rest = text, first, name, value;
    int number = 0;
    bool has_lines = next_line(&rest, &first, &number) && split_line(first, &name, &value);
    if (has_lines ? parse_lines(arena, text, changes, err) : parse_yaml(arena, text, changes, err)) return true;
    err->kind = ERROR_INVALID;
    return false;
}

assignments changes_apply(struct arena *arena, const assignments *data, const assignments *changes) {
    assignments result = assignments_copy(arena, data);
    VEC_EACH (change, changes) assignments_put(arena, &result, change->name, change->value);
    return result;
}

assignments changes_between(struct arena *arena, const assignments *before, const assignments *after) {
    assignments changes = {0};
    VEC_EACH (entry, before)
        if (!assignments_get(after, entry->name))
            *VEC_PUSH(arena, &changes) = (struct assignment){.name = entry->name, .value = NULL};
    VEC_EACH (entry, after) {
        const char *old = assignments_get(before, entry->name);
        if (!old || !text_equal(old, entry->value)) *VEC_PUSH(arena, &changes) = *entry;
    }
    return changes;
}
