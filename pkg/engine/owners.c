#include "engine/owners.h"

#include "base/map.h"
#include "kube/label_index.h"

typedef VEC(const struct record *) record_list;
typedef VEC(struct owner_node *) controller_list;

/* An object that controls pods, directly or through others. */
struct owner_node {
    const struct owner *reference;
    const struct record *a_pod; /* any one beneath it */
    record_list pods;           /* its own */
    controller_list children;
    bool is_resolved;
    const struct workload *found; /* once resolved, if it can be read */
};

/* Owner references never leave a namespace, so each has a tree of its own. */
struct owner_tree {
    const char *namespace;
    controller_list controllers;
    struct map by_key;                 /* the same; see key_of */
    controller_list unreadable;        /* those whose own controller can be neither read nor told by name */
    controller_list over_replica_sets; /* custom kinds that control ReplicaSets, as an Argo Rollout does */
    struct label_index orphans;
    bool resolved[WORKLOAD_KIND_COUNT + 1]; /* for the workloads of each kind; the last is for custom kinds */
};

struct owners {
    struct workloads *workloads;
    struct snapshot pods;
    struct arena arena, answers;
    struct map trees; /* by namespace */
};

struct owners *owners_open(struct workloads *workloads, const struct snapshot *pods) {
    struct owners *owners = HEAP_NEW(struct owners);
    *owners = (struct owners){.workloads = workloads, .pods = *pods};
    return owners;
}

void owners_trim(struct owners *owners) {
    MAP_EACH (entry, &owners->trees) {
        struct owner_tree *tree = entry->value;
        VEC_EACH (controller, &tree->controllers) record_release((*controller)->found);
        map_release(&tree->by_key);
    }
    map_release(&owners->trees);
    arena_release(&owners->arena);
}

void owners_close(struct owners *owners) {
    if (!owners) return;
    owners_trim(owners);
    arena_release(&owners->answers);
    free(owners);
}

static const char *key_of(struct arena *arena, const struct owner *owner) {
    return *owner->uid ? owner->uid : arena_printf(arena, "%s/%s", owner->kind, owner->name);
}

static struct owner_node *find(const struct owner_tree *tree, const struct owner *owner) {
    _Alignas(int64_t) char room[KIB];
    struct arena scratch = arena_over(room, sizeof room);
    struct owner_node *controller = map_get(&tree->by_key, key_of(&scratch, owner));
    arena_release(&scratch);
    return controller;
}

static struct owner_node *find_or_add(struct owners *owners, struct owner_tree *tree, const struct owner *owner,
                                      const struct record *pod) {
    struct owner_node *controller = find(tree, owner);
    if (controller) return controller;
    controller = ARENA_NEW(&owners->arena, struct owner_node);
    *controller = (struct owner_node){.reference = owner, .a_pod = pod};
    map_put(&tree->by_key, key_of(&owners->arena, owner), controller);
    return *VEC_PUSH(&owners->arena, &tree->controllers) = controller;
}

static struct owner_tree *tree_of(struct owners *owners, const char *namespace) {
    struct arena *arena = &owners->arena;
    struct owner_tree *tree = map_get(&owners->trees, namespace);
    if (tree) return tree;
    tree = ARENA_NEW(arena, struct owner_tree);
    tree->namespace = arena_text(arena, namespace);
    map_put(&owners->trees, tree->namespace, tree);
    record_list orphans = {0};
    struct snapshot pods = snapshot_namespace(&owners->pods, namespace);
    SNAPSHOT_EACH (struct record, pod, &pods) {
        record_list *list = *pod->owner.kind ? &find_or_add(owners, tree, &pod->owner, pod)->pods : &orphans;
        *VEC_PUSH(arena, list) = pod;
    }
    tree->orphans = label_index_build(arena, &(struct snapshot){.items = orphans.items, .len = orphans.len});
    return tree;
}

/* A ReplicaSet is named after its owner and the hash of its template, and a Job after its CronJob and the minute. */
static const struct owner *owner_by_name(struct arena *arena, const struct owner_node *controller) {
    const struct owner *child = controller->reference;
    const struct kube_resource *resource = workload_builtin(child->api_version, child->kind);
    const char *dash = strrchr(child->name, '-');
    if (!dash) return NULL;
    const struct labels *labels = &controller->a_pod->labels;
    struct owner owner = {
        .name = arena_str(arena, (struct str){.ptr = child->name, .len = (size_t)(dash - child->name)}), .uid = ""};
    if (resource == &kube_replica_sets && text_equal(labels_get(labels, "rollouts-pod-template-hash"), dash + 1))
        owner.api_version = "argoproj.io/v1alpha1", owner.kind = "Rollout";
    else if (resource == &kube_replica_sets && text_equal(labels_get(labels, "pod-template-hash"), dash + 1))
        owner.api_version = kube_deployments.api_version, owner.kind = kube_deployments.kind;
    else if (resource == &kube_jobs && strlen(dash) >= strlen("-29000000") && str_consists_of(str_of(dash + 1), DIGITS))
        owner.api_version = kube_cron_jobs.api_version, owner.kind = kube_cron_jobs.kind;
    return owner.kind ? memcpy(ARENA_NEW(arena, struct owner), &owner, sizeof owner) : NULL;
}

/* Links the controller to its own controller. */
static void resolve(struct owners *owners, struct owner_tree *tree, struct owner_node *controller) {
    if (controller->is_resolved) return;
    controller->is_resolved = true;
    controller->found = workloads_find_owner(owners->workloads, tree->namespace, controller->reference).workload;
    const struct workload *found = controller->found;
    const struct owner *owner = found ? &found->meta.owner : owner_by_name(&owners->arena, controller);
    if (!owner) *VEC_PUSH(&owners->arena, &tree->unreadable) = controller;
    if (!owner || !*owner->kind) return;
    struct owner_node *parent = find_or_add(owners, tree, owner, controller->a_pod);
    if (!parent->children.len && text_equal(controller->reference->kind, kube_replica_sets.kind) &&
        !workload_builtin(owner->api_version, owner->kind))
        *VEC_PUSH(&owners->arena, &tree->over_replica_sets) = parent;
    *VEC_PUSH(&owners->arena, &parent->children) = controller;
}

/* Resolves whatever can stand between pods and a workload of this kind. For a custom kind (NULL), that is anything. */
static void resolve_beneath(struct owners *owners, struct owner_tree *tree, const struct workload_kind *kind) {
    bool *is_done = &tree->resolved[kind ? kind - workload_kinds : WORKLOAD_KIND_COUNT];
    if (*is_done || (kind && !kind->intermediate)) return;
    *is_done = true;
    for (size_t i = 0; i < tree->controllers.len; i++) {
        struct owner_node *controller = tree->controllers.items[i];
        const struct owner *reference = controller->reference;
        if (!kind || workload_builtin(reference->api_version, reference->kind) == kind->intermediate)
            resolve(owners, tree, controller);
    }
}

/* Adds the pods beneath `top` that the selector matches. Each controller has one parent, so the only circle that can be
 * met leads back to `top`. */
static void collect(struct arena *arena, struct owner_node *top, const struct selector *selector, record_list *pods) {
    controller_list queue = {0};
    if (top) *VEC_PUSH(arena, &queue) = top;
    for (size_t i = 0; i < queue.len; i++) {
        const struct owner_node *controller = queue.items[i];
        VEC_EACH (pod, &controller->pods)
            if (selector_matches(selector, &(*pod)->labels)) *VEC_PUSH(arena, pods) = *pod;
        VEC_EACH (child, &controller->children)
            if (*child != top) *VEC_PUSH(arena, &queue) = *child;
    }
}

static int64_t count_live(const record_list *pods) {
    int64_t live = 0;
    VEC_EACH (pod, pods) live += !(*pod)->deleted && !pod_finished((const struct pod *)*pod);
    return live;
}

struct owner_candidate {
    struct owner_node *controller;
    size_t distance; /* of its name from the workload's */
};

static int compare_candidates(const void *left, const void *right) {
    const struct owner_candidate *a = left, *b = right;
    if (a->distance != b->distance) return a->distance < b->distance ? -1 : 1;
    return strcmp(a->controller->reference->name, b->controller->reference->name);
}

/* A custom kind may run its pods through objects that we cannot read. While it has fewer pods than it counts, it takes
 * those that its selector matches under such objects, beginning with the one whose name is closest to its own. */
static void collect_unreadable(struct arena *arena, const struct owner_tree *tree, const struct workload *workload,
                               record_list *pods) {
    VEC(struct owner_candidate) candidates = {0};
    VEC_EACH (each, &tree->unreadable) {
        const struct owner *reference = (*each)->reference;
        if (text_equal(reference->kind, workload->resource->kind) ||
            !selector_matches(&workload->selector, &(*each)->a_pod->labels))
            continue;
        size_t distance = strstr(reference->name, workload->meta.name) ? strlen(reference->name) : SIZE_MAX;
        *VEC_PUSH(arena, &candidates) = (struct owner_candidate){.controller = *each, .distance = distance};
    }
    VEC_SORT(&candidates, compare_candidates);
    VEC_EACH (candidate, &candidates)
        if (count_live(pods) < MAX(workload->replicas, workload->present_replicas))
            collect(arena, candidate->controller, &workload->selector, pods);
}

/* A Rollout with a workloadRef runs a Deployment's template, so whatever sizes that template must see its pods. One
 * that we cannot read is taken to do so only for an idle Deployment of its own name. */
static void collect_borrowed(struct owners *owners, struct owner_tree *tree, const struct workload *workload,
                             record_list *pods) {
    struct target_ref self = target_ref_of(workload);
    for (size_t i = 0; i < tree->over_replica_sets.len; i++) {
        struct owner_node *controller = tree->over_replica_sets.items[i];
        if (!selector_matches(&workload->selector, &controller->a_pod->labels)) continue;
        resolve(owners, tree, controller);
        const struct workload *found = controller->found;
        bool borrows = found ? found->template_from && target_ref_equal(found->template_from, &self)
                             : !workload->replicas && text_equal(controller->reference->name, self.name);
        if (borrows) collect(&owners->arena, controller, &workload->selector, pods);
    }
}

static int compare_keys(const void *left, const void *right) {
    return strcmp((*(const struct record *const *)left)->key, (*(const struct record *const *)right)->key);
}

struct snapshot owners_pods(struct owners *owners, const struct workload *workload) {
    struct arena *arena = &owners->arena;
    const struct workload_kind *kind = workload_kind_find(workload->resource->api_version, workload->resource->kind);
    struct owner_tree *tree = tree_of(owners, workload->meta.namespace);
    resolve_beneath(owners, tree, kind);

    struct snapshot orphans = label_index_select(&tree->orphans, arena, tree->namespace, &workload->selector);
    record_list pods = {.items = orphans.items, .len = orphans.len, .cap = orphans.len};
    const struct selector any = {0};
    struct owner self = {.kind = workload->resource->kind, .name = workload->meta.name, .uid = workload->meta.uid};
    if (*self.uid) collect(arena, find(tree, &self), &any, &pods);
    self.uid = "";
    /* A CronJob has no selector of its own, and the labels of its template may have changed. */
    collect(arena, find(tree, &self), workload->resource == &kube_cron_jobs ? &any : &workload->selector, &pods);
    if (!kind) collect_unreadable(arena, tree, workload, &pods);
    if (workload->resource == &kube_deployments) collect_borrowed(owners, tree, workload, &pods);
    VEC_SORT(&pods, compare_keys);
    struct snapshot answer = {.items = ARENA_ARRAY(&owners->answers, const struct record *, pods.len)};
    VEC_EACH (pod, &pods) answer.items[answer.len++] = *pod;
    return answer;
}
