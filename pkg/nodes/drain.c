#include "nodes/drain.h"

#include "json/writer.h"

bool live_node_read(struct kube *kube, struct arena *arena, const char *name, struct live_node *node,
                    struct error *err) {
    *node = (struct live_node){.object = kube_get(kube, arena, kube_path(arena, &kube_nodes, NULL, name, NULL), err)};
    if (!node->object) return err->kind == ERROR_NOT_FOUND;
    node->record = record_decode_whole(arena, &node_source, node->object);
    node->tainted = json_find(json_at(node->object, "spec.taints"), "key", NODE_REMOVAL_TAINT) != NULL;
    return true;
}

struct pod_listing {
    struct arena *arena;
    known_pods *pods;
};

static bool take_pod(void *context, const struct json *object, UNUSED struct error *err) {
    struct pod_listing *listing = context;
    struct record *meta = ARENA_NEW(listing->arena, struct record);
    record_decode(listing->arena, object, meta);
    *VEC_PUSH(listing->arena, listing->pods) =
        (struct known_pod){.meta = meta,
                           .facts = pod_scheduling_decode(listing->arena, object),
                           .node = json_copy(listing->arena, object, "spec.nodeName")};
    return true;
}

bool live_pods_read(struct kube *kube, struct arena *arena, const char *node_name, known_pods *pods,
                    struct error *err) {
    const struct kube_query query = {.resource = &kube_pods,
                                     .field_selector = arena_printf(arena, "spec.nodeName=%s", node_name)};
    return kube_list(kube, &query, take_pod, &(struct pod_listing){.arena = arena, .pods = pods}, NULL, err);
}

/* Opens a patch that sets our annotations (NULL removes one) and keeps the other taints, and leaves their list open. */
static void begin_patch(struct buf *body, const struct live_node *node, const char *machine_id, const char *cordoned) {
    json_write(body, "{'metadata':{'resourceVersion':%s,'annotations':{%s:%s,%s:%s}},'spec':{'taints':[",
               node->record->meta.version, NODE_REMOVAL_ANNOTATION, machine_id, NODE_CORDON_ANNOTATION, cordoned);
    JSON_EACH (taint, json_at(node->object, "spec.taints"))
        if (!text_equal(json_text(taint, "key"), NODE_REMOVAL_TAINT)) json_write(body, "%p", (const void *)taint);
}

static const struct json *send_patch(struct kube *kube, struct arena *arena, const struct live_node *node,
                                     struct buf *body, struct error *err) {
    json_write(body, "}}");
    const char *path = kube_path(arena, &kube_nodes, NULL, node->record->meta.name, NULL);
    return kube_patch(kube, arena, path, KUBE_MERGE_PATCH, arena_take(arena, body), err);
}

const struct json *node_mark(struct kube *kube, struct arena *arena, const struct live_node *node,
                             const char *machine_id, bool cordon, int64_t now, struct error *err) {
    cordon &= !node->record->cordoned;
    struct buf body = {0};
    begin_patch(&body, node, machine_id, cordon ? "true" : NULL);
    json_write(&body, "{'key':%s,'value':%s,'effect':'NoSchedule'}]", NODE_REMOVAL_TAINT,
               short_printf("%ld", now / TIME_SECOND).text);
    if (cordon) json_write(&body, "'unschedulable':true");
    return send_patch(kube, arena, node, &body, err);
}

const struct json *node_unmark(struct kube *kube, struct arena *arena, const struct live_node *node,
                               struct error *err) {
    struct buf body = {0};
    begin_patch(&body, node, NULL, NULL);
    json_write(&body, "]");
    if (*annotation_of(node->object, NODE_CORDON_ANNOTATION)) json_write(&body, "'unschedulable':null");
    return send_patch(kube, arena, node, &body, err);
}

bool pod_evict(struct kube *kube, struct arena *arena, struct known_pod pod, int64_t longest_grace, struct error *err) {
    const struct record *meta = pod.meta;
    const struct kube_request request = {
        .method = "POST",
        .path = kube_path(arena, &kube_pods, meta->namespace, meta->name, "eviction"),
        .body = json_format(arena,
                            "{'apiVersion':'policy/v1','kind':'Eviction','metadata':{'namespace':%s,'name':%s},"
                            "'deleteOptions':{'gracePeriodSeconds':%ld,'preconditions':{'uid':%s}}}",
                            meta->namespace, meta->name, MIN(pod.facts->grace, longest_grace) / TIME_SECOND, meta->uid),
        .no_retry = true};
    return kube_call(kube, arena, &request, err) || err->kind == ERROR_NOT_FOUND ||
           error_wrap(err, "evict pod %s", meta->key);
}
