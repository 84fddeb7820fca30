/* Gathers the report from its sections. */
#include "cli/status/status.h"
#include "horizontal/policy.h"
#include "kube/namespace.h"

static const struct {
    status_section *add;
    const struct kube_resource *resource;
} sections[] = {
    {status_add_vpas, &kube_vpas},
    {status_add_hpas, &kube_hpas},
    {status_add_policies, &kube_scale_policies},
};

bool status_wants(const struct status_report *report, const char *target_kind, const char *target_name) {
    return !report->target_kind ||
           (text_equal(report->target_kind, target_kind) && text_equal(report->target_name, target_name));
}

struct status_item *status_find(struct status_report *report, const char *kind, const char *namespace,
                                const char *name) {
    VEC_EACH (item, &report->items)
        if (text_equal(item->name, name) && text_equal(item->namespace, namespace) && text_equal(item->kind, kind))
            return item;
    return NULL;
}

struct kube_query status_query(const struct status_report *report, const struct kube_resource *resource) {
    return (struct kube_query){resource, report->namespace, report->call->shared.selector};
}

static int by_target(const void *a, const void *b) {
    const struct status_item *first = a, *second = b;
    int order = strcmp(first->namespace, second->namespace);
    if (!order) order = strcmp(first->target_name, second->target_name);
    if (!order) order = strcmp(first->kind, second->kind);
    return order ? order : strcmp(first->name, second->name);
}

bool status_gather(struct status_report *report, struct error *err) {
    for (size_t i = 0; i < COUNT(sections); i++) {
        if (sections[i].add(report, err) || err->kind == ERROR_NOT_FOUND) continue;
        if (err->kind != ERROR_FORBIDDEN) return false;
        /* What we may read is still worth showing. */
        if (!report->refusal.kind) report->refusal = *err;
    }
    VEC_SORT(&report->items, by_target);
    report->obstacle = status_find_obstacle(report);
    return report->items.len || kube_check_namespace(report->kube, report->call->shared.kube.namespace, err);
}

const struct kube_resource *status_watched_resource(size_t index) {
    return index < COUNT(sections) ? sections[index].resource : NULL;
}
