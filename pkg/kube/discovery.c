#include "kube/discovery.h"

#include "base/clock.h"
#include "kube/client_state.h"
#include "kube/workload_kinds.h"

#define REFRESH_AFTER_MISS (3 * TIME_SECOND)
#define CATALOG_LIFETIME (10 * TIME_MINUTE)
#define AGGREGATED(version) "application/json;g=apidiscovery.k8s.io;v=" version ";as=APIGroupDiscoveryList,"

struct catalog_entry {
    struct kube_api api;
    const char *short_names; /* separated by commas */
};

/* In the server's order of preference: the core group first, and each group's preferred version first. */
struct catalog {
    struct arena arena;
    VEC(struct catalog_entry) entries;
};

struct discovery {
    struct catalog_entry built_in[WORKLOAD_KIND_COUNT + 1]; /* Workloads and pods, which need no request. */
    pthread_mutex_t lock;
    struct catalog catalog;
    int64_t fetched_at; /* 0 before the first time */
    struct arena kept;  /* the results handed out, which outlive any catalog */
    VEC(const struct kube_api *) results;
};

struct discovery *discovery_new(void) {
    struct discovery *discovery = HEAP_NEW(struct discovery);
    pthread_mutex_init(&discovery->lock, NULL);
    struct catalog_entry *entry = discovery->built_in;
    for (const struct workload_kind *kind = workload_kinds; kind < workload_kinds + WORKLOAD_KIND_COUNT; kind++)
        *entry++ = (struct catalog_entry){
            .api = {.resource = *kind->resource, .namespaced = true, .has_scale = kind->has_scale},
            .short_names = kind->short_name};
    *entry = (struct catalog_entry){.api = {.resource = kube_pods, .namespaced = true}, .short_names = "po"};
    return discovery;
}

void discovery_free(struct discovery *discovery) {
    arena_release(&discovery->catalog.arena);
    arena_release(&discovery->kept);
    pthread_mutex_destroy(&discovery->lock);
    free(discovery);
}

static void add_entry(struct catalog *catalog, struct kube_api api, const struct json *short_names) {
    struct buf names = {0};
    JSON_EACH (name, short_names) {
        buf_separate(&names, ",");
        buf_add_text(&names, name->text);
    }
    api.resource.plural = arena_text(&catalog->arena, api.resource.plural);
    api.resource.kind = arena_text(&catalog->arena, api.resource.kind);
    *VEC_PUSH(&catalog->arena, &catalog->entries) =
        (struct catalog_entry){.api = api, .short_names = arena_take(&catalog->arena, &names)};
}

static bool add_group(void *context, const struct json *group, UNUSED struct error *err) {
    struct catalog *catalog = context;
    const char *name = json_text(group, "metadata.name");
    JSON_EACH (version, json_get(group, "versions")) {
        const char *api_version =
            arena_printf(&catalog->arena, "%s%s%s", name, *name ? "/" : "", json_text(version, "version"));
        JSON_EACH (item, json_get(version, "resources")) {
            struct kube_api api = {
                .resource = {api_version, json_text(item, "resource"), json_text(item, "responseKind.kind")},
                .namespaced = text_equal(json_text(item, "scope"), "Namespaced"),
                .has_scale = json_find(json_get(item, "subresources"), "subresource", "scale") != NULL};
            add_entry(catalog, api, json_get(item, "shortNames"));
        }
    }
    return true;
}

/* Without aggregated discovery (before Kubernetes 1.27) each version takes a request. One that is down is left out. */
static bool add_legacy_version(struct kube *kube, struct catalog *catalog, const char *root, const char *version,
                               struct error *err) {
    struct arena arena = {0};
    const struct json *reply = kube_get(kube, &arena, arena_printf(&arena, "%s/%s", root, version), err);
    const struct json *resources = json_get(reply, "resources");
    const char *api_version = arena_text(&catalog->arena, version);
    JSON_EACH (item, resources) {
        const char *plural_name = json_text(item, "name");
        struct kube_api api = {.resource = {api_version, plural_name, json_text(item, "kind")},
                               .namespaced = json_bool(item, "namespaced"),
                               .has_scale =
                                   json_find(resources, "name", arena_printf(&arena, "%s/scale", plural_name)) != NULL};
        if (!strchr(plural_name, '/')) add_entry(catalog, api, json_get(item, "shortNames"));
    }
    arena_release(&arena);
    return reply || err->kind == ERROR_UNAVAILABLE || err->kind == ERROR_NOT_FOUND || err->kind == ERROR_FORBIDDEN;
}

static bool add_root(struct kube *kube, struct catalog *catalog, const char *root, struct error *err) {
    struct arena arena = {0};
    struct buf failure = {0};
    struct kube_request request = {.path = root, .accept = AGGREGATED("v2") AGGREGATED("v2beta1") "application/json"};
    const struct json *legacy = kube_get_items(kube, &arena, &request, add_group, catalog, &failure, err);
    bool ok = legacy != NULL;
    JSON_EACH (version, json_get(legacy, "versions"))
        ok = ok && add_legacy_version(kube, catalog, root, version->text, err);
    JSON_EACH (group, json_get(legacy, "groups"))
        JSON_EACH (version, json_get(group, "versions"))
            ok = ok && add_legacy_version(kube, catalog, root, json_text(version, "groupVersion"), err);
    buf_release(&failure);
    arena_release(&arena);
    /* A 404 for discovery itself must not read as "the server has no such resource". */
    if (!ok && err->kind == ERROR_NOT_FOUND) err->kind = ERROR_FAILED;
    return ok;
}

static bool refresh(struct kube *kube, struct error *err) {
    struct discovery *discovery = kube->discovery;
    struct catalog fresh = {0};
    bool ok = add_root(kube, &fresh, "/api", err) && add_root(kube, &fresh, "/apis", err);
    if (ok) {
        pthread_mutex_lock(&discovery->lock);
        struct catalog outdated = discovery->catalog;
        discovery->catalog = fresh;
        discovery->fetched_at = clock_now();
        pthread_mutex_unlock(&discovery->lock);
        fresh = outdated;
    }
    arena_release(&fresh.arena);
    return ok;
}

static const struct kube_api *keep(struct discovery *discovery, const struct kube_api *api) {
    const struct kube_resource *resource = &api->resource;
    VEC_EACH (result, &discovery->results) {
        const struct kube_api *known = *result;
        if (text_equal(known->resource.api_version, resource->api_version) &&
            text_equal(known->resource.plural, resource->plural) && text_equal(known->resource.kind, resource->kind) &&
            known->namespaced == api->namespaced && known->has_scale == api->has_scale)
            return known;
    }
    struct arena *arena = &discovery->kept;
    struct kube_api *copy = ARENA_NEW(arena, struct kube_api);
    *copy = *api;
    copy->resource = (struct kube_resource){.api_version = arena_text(arena, resource->api_version),
                                            .plural = arena_text(arena, resource->plural),
                                            .kind = arena_text(arena, resource->kind)};
    return *VEC_PUSH(arena, &discovery->results) = copy;
}

/* Either a type as people write it, or a reference's fields. */
struct api_query {
    const char *type, *api_version, *kind;
};
enum match { MATCH_NONE, MATCH_LOOSE, MATCH_EXACT };

static enum match match_type(const struct catalog_entry *entry, const char *type) {
    const struct kube_resource *resource = &entry->api.resource;
    struct str name, qualifier, group, version, rest = str_of(entry->short_names), short_name, typed_version,
                                                typed_group;
    str_cut(str_of(type), '.', &name, &qualifier);
    if (!str_cut(str_of(resource->api_version), '/', &group, &version)) version = group, group = str_of("");
    str_cut(qualifier, '.', &typed_version, &typed_group);
    if (qualifier.len && !str_equal_nocase(qualifier, group) &&
        !(str_equal_nocase(typed_version, version) && str_equal_nocase(typed_group, group)))
        return MATCH_NONE;
    if (str_is_nocase(name, resource->plural) || str_is_nocase(name, resource->kind)) return MATCH_EXACT;
    while (name.len && str_next(&rest, ',', &short_name))
        if (str_equal_nocase(name, short_name)) return MATCH_EXACT;
    return MATCH_NONE;
}

static enum match match(const struct catalog_entry *entry, const struct api_query *wanted) {
    const struct kube_resource *resource = &entry->api.resource;
    if (wanted->type) return match_type(entry, wanted->type);
    if (!text_equal(resource->kind, wanted->kind)) return MATCH_NONE;
    if (text_empty(wanted->api_version) || text_equal(resource->api_version, wanted->api_version)) return MATCH_EXACT;
    return str_equal(kube_group(resource->api_version), kube_group(wanted->api_version)) ? MATCH_LOOSE : MATCH_NONE;
}

static const struct catalog_entry *best_match(const struct catalog_entry *entries, size_t count,
                                              const struct api_query *wanted) {
    const struct catalog_entry *loose = NULL;
    for (size_t i = 0; i < count; i++) {
        enum match quality = match(&entries[i], wanted);
        if (quality == MATCH_EXACT) return &entries[i];
        if (quality == MATCH_LOOSE && !loose) loose = &entries[i];
    }
    return loose;
}

static void explain_miss(const struct catalog *catalog, const struct api_query *wanted, struct error *err) {
    if (!wanted->type) {
        error_set(err, ERROR_NOT_FOUND, "the server has no kind %s%s%s", wanted->kind,
                  text_empty(wanted->api_version) ? "" : " in ", text_or(wanted->api_version, ""));
        return;
    }
    struct suggestion nearest = {.typed = str_of(wanted->type)};
    for (size_t i = 0; i < WORKLOAD_KIND_COUNT; i++) suggestion_offer(&nearest, workload_kinds[i].short_name);
    VEC_EACH (entry, &catalog->entries) suggestion_offer(&nearest, entry->api.resource.plural);
    error_set(err, ERROR_NOT_FOUND, "the server has no resource type \"%s\"", wanted->type);
    nearest.best ? error_hint(err, "did you mean \"%s\"?", nearest.best)
                 : error_hint(err, "`kubectl api-resources` lists them");
}

/* Sets *age to how long ago the catalog was fetched. */
static const struct kube_api *search(struct discovery *discovery, const struct api_query *wanted, int64_t *age,
                                     struct error *err) {
    pthread_mutex_lock(&discovery->lock);
    const struct catalog *catalog = &discovery->catalog;
    const struct catalog_entry *entry = best_match(catalog->entries.items, catalog->entries.len, wanted);
    const struct kube_api *api = entry ? keep(discovery, &entry->api) : NULL;
    if (!api) explain_miss(catalog, wanted, err);
    *age = discovery->fetched_at ? clock_now() - discovery->fetched_at : TIME_NEVER;
    pthread_mutex_unlock(&discovery->lock);
    return api;
}

static const struct kube_api *find(struct kube *kube, const struct api_query *wanted, struct error *err) {
    const struct catalog_entry *known = best_match(kube->discovery->built_in, COUNT(kube->discovery->built_in), wanted);
    if (known) return &known->api;
    int64_t age;
    const struct kube_api *api = search(kube->discovery, wanted, &age, err);
    if (age < (api ? CATALOG_LIFETIME : REFRESH_AFTER_MISS)) return api;
    return refresh(kube, err) ? search(kube->discovery, wanted, &age, err) : api;
}

const struct kube_api *kube_find_type(struct kube *kube, const char *type, struct error *err) {
    return find(kube, &(struct api_query){.type = text_or(type, "")}, err);
}

const struct kube_api *kube_find_kind(struct kube *kube, const char *api_version, const char *kind, struct error *err) {
    return find(kube, &(struct api_query){.api_version = api_version, .kind = text_or(kind, "")}, err);
}

bool kube_find_scalable_custom_kinds(struct kube *kube, struct arena *arena, kube_apis *found, struct error *err) {
    struct discovery *discovery = kube->discovery;
    pthread_mutex_lock(&discovery->lock);
    bool is_fetched = discovery->fetched_at != 0;
    pthread_mutex_unlock(&discovery->lock);
    if (!is_fetched && !refresh(kube, err)) return false;
    pthread_mutex_lock(&discovery->lock);
    VEC_EACH (entry, &discovery->catalog.entries) {
        const struct kube_resource *resource = &entry->api.resource;
        bool is_new =
            entry->api.has_scale && entry->api.namespaced && !workload_kind_find(resource->api_version, resource->kind);
        VEC_EACH (known, found)
            is_new &= !text_equal((*known)->resource.kind, resource->kind) ||
                      !str_equal(kube_group((*known)->resource.api_version), kube_group(resource->api_version));
        if (is_new) *VEC_PUSH(arena, found) = keep(discovery, &entry->api);
    }
    pthread_mutex_unlock(&discovery->lock);
    return true;
}
