/* The decoders of API objects take any JSON. */
#include "fuzz.h"
#include "objects/disruption_budget.h"
#include "objects/limit_range.h"
#include "objects/pod_resize.h"
#include "objects/pod_scheduling.h"
#include "objects/quota.h"
#include "objects/scale_policy.h"
#include "objects/storage.h"
#include "objects/vpa.h"
#include "usage/checkpoint_format.h"
#include "wake/plugin_policy.h"
#include "wake/slice.h"

static void fuzz(struct arena *arena, struct str input, struct error *err) {
    const struct json *object = json_parse(arena, input, err);
    if (!object) return;
    struct pod_decoders details = {
        .details = {[POD_DETAIL_RESIZE] = resize_detail_decode, [POD_DETAIL_NODES] = pod_scheduling_decode}};
    const struct cache_source sources[] = {
        pod_source(NULL, &details),
        {.record_size = sizeof(struct vpa), .decode = vpa_decode},
        {.record_size = sizeof(struct workload), .decode = workload_decode, .context = (void *)&kube_deployments},
        {.record_size = sizeof(struct workload), .decode = workload_decode, .context = (void *)&kube_cron_jobs},
        scale_policy_source(NULL),
        service_source(NULL),
        node_source,
        disruption_budget_source,
        persistent_volume_source,
        storage_class_source,
        csi_node_source,
        slice_source(NULL),
        quota_source(NULL),
        limit_range_source(NULL),
    };
    for (size_t i = 0; i < COUNT(sources); i++) record_release(record_make(&sources[i], object));

    for (size_t i = 0; i < PLUGIN_POLICY_KIND_COUNT; i++) {
        const struct plugin_policy_kind *kind = &plugin_policy_kinds[i];
        record_release(record_make(&(struct cache_source){.record_size = sizeof(struct network_policy),
                                                          .decode = kind->decode,
                                                          .context = (void *)kind},
                                   object));
    }

    static const struct settings *defaults;
    if (!defaults) defaults = settings_build(NULL, NULL, err);
    struct workload_history history = {0};
    struct container_history *container = history_container(&history, "app", defaults);
    struct buf checkpoint = {0};
    if (checkpoint_merge(container, object, err)) {
        checkpoint_write_status(&checkpoint, container, 0);
        MUST(json_parse(arena, buf_str(&checkpoint), err));
    }
    buf_release(&checkpoint);
    history_release(&history);
}
