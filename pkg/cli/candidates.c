#include "cli/candidates.h"

#include "kube/discovery.h"

void candidates_offer(struct candidates *candidates, const char *word, const char *description) {
    if (!*word || !text_starts(word, candidates->typed)) return;
    candidates->unfinished |= strchr("=/", word[strlen(word) - 1]) != NULL;
    buf_add_printable(&candidates->lines, str_of(word));
    if (candidates->described && !text_empty(description)) {
        const char *sentence_end = strstr(description, ". ");
        size_t length = sentence_end ? (size_t)(sentence_end - description) : strlen(description);
        buf_add_char(&candidates->lines, '\t');
        buf_add_printable(&candidates->lines, (struct str){description, length});
    }
    buf_add_char(&candidates->lines, '\n');
}

void candidates_offer_list(struct candidates *candidates, const char *prefix, const char *list) {
    if (text_empty(list)) return;
    for (struct str rest = str_of(list), item; str_next(&rest, ',', &item);)
        candidates_offer(candidates, arena_printf(&candidates->arena, "%s%.*s", prefix, STR_ARG(item)), NULL);
}

struct name_listing {
    struct candidates *candidates;
    const char *prefix;
};

static bool offer_name(void *context, const struct json *object, UNUSED struct error *err) {
    const struct name_listing *listing = context;
    candidates_offer_list(listing->candidates, listing->prefix, json_text(object, "metadata.name"));
    return true;
}

static bool offer_names(struct candidates *candidates, struct kube *kube, const struct kube_resource *resource,
                        const char *prefix) {
    struct error err = {0};
    struct kube_query query = {.resource = resource,
                               .namespace = resource == &kube_namespaces ? NULL : kube_namespace(kube)};
    return kube_list(kube, &query, offer_name, &(struct name_listing){.candidates = candidates, .prefix = prefix}, NULL,
                     &err) ||
           err.kind == ERROR_FORBIDDEN;
}

void candidates_offer_objects(struct candidates *candidates, const struct kube_options *options,
                              const struct kube_resource *resource) {
    struct kube *kube = kube_open(options, &(struct error){0});
    if (!kube) return;
    offer_names(candidates, kube, resource, "");
    kube_close(kube);
}

static bool offer_type(struct candidates *candidates, struct kube *kube, struct str type, const char *slash) {
    const char *name = arena_str(&candidates->arena, type);
    const struct kube_api *api = kube_find_type(kube, name, &(struct error){0});
    const char *prefix = slash ? arena_printf(&candidates->arena, "%s%s", name, slash) : "";
    return api && offer_names(candidates, kube, &api->resource, prefix);
}

void candidates_offer_workloads(struct candidates *candidates, const struct kube_options *options,
                                const char *first_argument) {
    static const char *const usual_types[] = {"deployment", "statefulset", "daemonset", "cronjob", "job"};
    struct kube *kube = kube_open(options, &(struct error){0});
    if (!kube) return;
    struct str type, name;
    if (first_argument && !strchr(first_argument, '/')) {
        offer_type(candidates, kube, str_of(first_argument), NULL);
    } else if (str_cut(str_of(candidates->typed), '/', &type, &name)) {
        offer_type(candidates, kube, type, "/");
    } else {
        for (size_t i = 0; i < COUNT(usual_types); i++)
            if (text_starts(usual_types[i], candidates->typed) &&
                !offer_type(candidates, kube, str_of(usual_types[i]), "/"))
                break;
    }
    kube_close(kube);
}
