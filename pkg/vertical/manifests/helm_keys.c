#include "vertical/manifests/helm_keys.h"

#include "base/file.h"
#include "base/path.h"

enum { MAX_TEMPLATE_DEPTH = 8, SIZE_KEYS = 2 /* as in requests.cpu */ };

struct key_finder {
    const struct renderer *renderer;
    struct size_sites *sites;
    struct arena *arena;
    bool is_in_last_file;
};

/* A key, as a path from a value in the last file: its top, or an element of one of its lists. */
struct key {
    const struct yaml_value *from;
    struct yaml_path path;
    const char *label;
};

static bool descend(const struct key_finder *finder, struct key *key, const char *name) {
    if (key->path.len + SIZE_KEYS >= YAML_MAX_KEYS) return false;
    key->path.keys[key->path.len++] = name;
    key->label = *key->label ? arena_printf(finder->arena, "%s.%s", key->label, name) : name;
    return true;
}

static void add_site(const struct key_finder *finder, const struct key *key, enum resource r, bool has_value) {
    struct size_site *site = size_site_at(finder->sites, finder->renderer->file, key->from, &key->path, r);
    if (!site) return;
    site->label = key->label;
    site->is_new &= !has_value;
}

static void add_block(const struct key_finder *finder, const struct key *key) {
    PART_EACH (part) {
        RESOURCE_EACH (r) {
            const char *label =
                arena_printf(finder->arena, "%s.%s.%s", key->label, size_part_key(part), resource_name(r));
            add_site(finder, &(struct key){.from = key->from, .path = size_path(key->path, part, r), .label = label}, r,
                     false);
        }
    }
}

/* Besides requests.cpu, charts have keys such as cpuRequest and memory.limit. */
static void add_quantity(const struct key_finder *finder, const struct key *key, const char *text) {
    for (size_t i = key->path.len; i > 0 && i + SIZE_KEYS > key->path.len; i--) {
        const char *name = key->path.keys[i - 1];
        enum resource r = strcasestr(name, "cpu") ? RESOURCE_CPU : RESOURCE_MEMORY;
        int64_t amount;
        if (strcasestr(name, "percent") || strcasestr(name, "utilization")) return;
        if (r == RESOURCE_MEMORY && !strcasestr(name, "mem")) continue;
        if (amount_parse(r, str_of(text), &amount)) add_site(finder, key, r, true);
        return;
    }
}

static void search_values(const struct key_finder *finder, struct yaml_value *value, const struct key *key) {
    const char *name = key->path.len ? key->path.keys[key->path.len - 1] : "";
    bool may_be_block = yaml_is(value, JSON_OBJECT) || yaml_is(value, JSON_NULL);
    if ((may_be_block && strcasestr(name, "resources")) || yaml_get(value, "requests") || yaml_get(value, "limits"))
        add_block(finder, key);
    if (yaml_is(value, JSON_STRING) || yaml_is(value, JSON_NUMBER)) add_quantity(finder, key, value->value.text);
    /* Helm replaces a list or a text whole, so only those of the last file can be edited. */
    if (finder->is_in_last_file && strstr(value->value.text, "resources")) {
        struct yaml_value *embedded = yaml_source_embedded(finder->arena, &finder->renderer->file->source, value);
        if (embedded) search_values(finder, embedded, &(struct key){.from = embedded, .label = key->label});
    }
    VEC_EACH (member, &value->members) {
        struct key inner = *key;
        if (yaml_is(value, JSON_OBJECT)) {
            if (descend(finder, &inner, member->key)) search_values(finder, member->value, &inner);
        } else if (finder->is_in_last_file) {
            inner = (struct key){.from = member->value,
                                 .label =
                                     arena_printf(finder->arena, "%s[%td]", key->label, member - value->members.items)};
            if (yaml_get(member->value, "image")) {
                struct key resources = inner;
                descend(finder, &resources, "resources");
                add_block(finder, &resources);
            }
            search_values(finder, member->value, &inner);
        }
    }
}

/* A template may read a key that values.yaml has only in a comment. */
static void search_template(const struct key_finder *finder, const char *text, const struct key *chart) {
    static const char opening[] = ".Values.";
    while ((text = strstr(text, opening))) {
        text += strlen(opening);
        struct key key = *chart;
        struct str names = {text, strspn(text, LETTERS DIGITS "_.")};
        for (struct str name; str_next(&names, '.', &name) && descend(finder, &key, arena_str(finder->arena, name));)
            if (strcasestr(key.path.keys[key.path.len - 1], "resources")) add_block(finder, &key);
    }
}

static void search_templates(const struct key_finder *finder, const char *folder, const struct key *chart, int depth) {
    struct arena arena = {0};
    struct error ignored;
    folder_entries entries;
    folder_list(&arena, folder, &entries, &ignored);
    VEC_EACH (entry, &entries) {
        const char *path = path_join(&arena, folder, entry->name);
        struct str text;
        if (entry->is_folder && depth < MAX_TEMPLATE_DEPTH) search_templates(finder, path, chart, depth + 1);
        if (entry->is_file && file_read(&arena, path, YAML_MAX_BYTES, &text, &ignored))
            search_template(finder, text.ptr, chart);
    }
    arena_release(&arena);
}

/* Chart.yaml or values.yaml, which helm takes out of a packaged chart for us. NULL if it cannot be read. */
static struct yaml_value *chart_file(struct manifests *manifests, const char *chart, const char *name,
                                     const char *subject) {
    struct arena *arena = &manifests->arena;
    if (!manifest_file_at(&manifests->files, chart)) {
        struct manifest_file *file = manifest_file_at(&manifests->files, path_join(arena, chart, name));
        return file ? manifest_file_parse(&manifests->files, file) : NULL;
    }
    const char *arguments[] = {"helm", "show", subject, chart};
    struct buf output = {0};
    struct error ignored;
    struct yaml_source source;
    bool ok = renderer_run_program(
        arena, (text_list){.items = arguments, .len = COUNT(arguments), .cap = COUNT(arguments)}, &output, &ignored);
    struct str text = str_of(arena_take(arena, &output));
    return ok && yaml_source_parse(arena, text, &source, &ignored) ? source.documents.items[0] : NULL;
}

const char *helm_chart_name(struct manifests *manifests, const char *chart) {
    return yaml_get_text(chart_file(manifests, chart, "Chart.yaml", "chart"), "name");
}

static void search_chart(const struct key_finder *finder, const char *chart, const struct key *key) {
    struct manifests *manifests = finder->renderer->manifests;
    struct yaml_value *values = chart_file(manifests, chart, "values.yaml", "values");
    if (values) search_values(finder, values, key);
    search_templates(finder, path_join(finder->arena, chart, "templates"), key, 0);

    const char *folder = path_join(finder->arena, chart, "charts");
    struct error ignored;
    folder_entries entries;
    folder_list(finder->arena, folder, &entries, &ignored);
    const struct yaml_value *dependencies =
        entries.len ? yaml_get(chart_file(manifests, chart, "Chart.yaml", "chart"), "dependencies") : NULL;
    VEC_EACH (entry, &entries) {
        const char *subchart = path_join(finder->arena, folder, entry->name),
                   *name = helm_chart_name(manifests, subchart);
        text_list keys = {0};
        YAML_EACH (dependency, dependencies)
            if (text_equal(yaml_get_text(dependency->value, "name"), name))
                *VEC_PUSH(finder->arena, &keys) = text_or(yaml_get_text(dependency->value, "alias"), name);
        if (!keys.len && *name) *VEC_PUSH(finder->arena, &keys) = name;
        VEC_EACH (each, &keys) {
            struct key inner = *key;
            if (descend(finder, &inner, *each)) search_chart(finder, subchart, &inner);
        }
    }
}

void helm_find_sites(const struct renderer *renderer, struct size_sites *sites) {
    const struct helm_inputs *inputs = renderer->context;
    struct key_finder finder = {.renderer = renderer, .sites = sites, .arena = sites->arena};
    const struct key top = {.from = renderer->file->source.documents.items[0], .label = ""};
    search_chart(&finder, inputs->chart, &top);
    VEC_EACH (file, &inputs->values) {
        finder.is_in_last_file = *file == renderer->file;
        search_values(&finder, (*file)->source.documents.items[0], &top);
    }
}
