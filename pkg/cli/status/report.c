/* What the sections use to fill the report. */
#include "cli/status/status.h"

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
    return (struct kube_query){
        .resource = resource, .namespace = report->namespace, .label_selector = report->call->shared.selector};
}
