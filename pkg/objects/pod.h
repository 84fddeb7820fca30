/* The compact record of a pod that all engines share. Absent text is "", and absent amounts are AMOUNT_UNSET. */
#pragma once
#include "base/quantity.h"
#include "kube/record.h"
#include "objects/oom_kills.h"

enum container_role { CONTAINER_MAIN, CONTAINER_SIDECAR /* an init container that restarts always */, CONTAINER_INIT };

struct named_port {
    const char *name;
    int number;
};

struct container {
    const char *name;
    enum container_role role;
    uint32_t heap_mib;                                        /* see heap_size.h */
    int64_t requests[RESOURCE_COUNT], limits[RESOURCE_COUNT]; /* of the spec */
    const struct named_port *ports;                           /* the TCP ones that have a name */
    size_t port_count;

    /* From a pod's status; zero in a template. */
    bool running, terminated;
    bool oom_killed;                /* its latest termination, present or past, was an OOM kill */
    int64_t run_started, run_ended; /* of the run that that termination ended */
    int64_t restarts;
    int64_t granted[RESOURCE_COUNT]; /* the requests in force: the status's if it has them, else the spec's */
};

/* From the `resources` of a container's spec or status. */
void container_resources_decode(const struct json *resources, int64_t requests[RESOURCE_COUNT],
                                int64_t limits[RESOURCE_COUNT]);

/* Init containers first, in the order of the spec. */
struct containers {
    struct container *items;
    size_t len;
};
struct containers containers_decode(struct arena *arena, const struct json *pod_spec);
/* Of an entry of a spec's initContainers. */
bool init_container_is_sidecar(const struct json *container);
const struct container *containers_find(const struct containers *containers, const char *name);

/* The requests of the pod as a whole, where spec.resources sets any for the resource; otherwise 0. */
void pod_own_requests_decode(const struct json *pod_spec, const struct containers *containers,
                             int64_t requests[RESOURCE_COUNT]);

enum pod_phase { POD_PENDING, POD_RUNNING, POD_SUCCEEDED, POD_FAILED, POD_UNKNOWN };

/* Facts that only one engine needs are kept only while it runs: see struct engine. */
enum pod_detail { POD_DETAIL_RESIZE, POD_DETAIL_NODES, POD_DETAIL_COUNT };
/* Like a record_decoder: it copies into the arena, and has no other effect. Siblings share their details, so what
 * differs between them, such as a name or a time, belongs in struct pod. */
typedef const void *pod_detail_decoder(struct arena *arena, const struct json *object);
struct pod_decoders {
    pod_detail_decoder *_Atomic details[POD_DETAIL_COUNT];
};

struct pod {
    struct record meta;
    enum pod_phase phase;
    bool ready;             /* Running, Ready and not being deleted */
    bool has_balancer_gate; /* A readiness gate shows that a cloud load balancer sends to this pod itself. */
    int64_t started;        /* status.startTime, or 0 */
    int64_t ready_changed;  /* when the Ready condition last changed, or 0 */
    const char *node;
    const char *ips[2]; /* the primary address, then the other family's */
    struct containers containers;
    int64_t own_requests[RESOURCE_COUNT]; /* see pod_own_requests_decode */
    const oom_kills *kills;               /* NULL if it has had none */
    const void *details[POD_DETAIL_COUNT];
    const int64_t *running_since; /* for each container, 0 unless it runs; only with POD_DETAIL_RESIZE */
};

struct cache_source;
/* NULL is every namespace, and no details. */
struct cache_source pod_source(const char *namespace, struct pod_decoders *decoders);
/* A port by number or by name; 0 if the pod has none of that name. */
int pod_port(const struct pod *pod, const char *number_or_name);
/* Whether it is known not to have been ready yet. */
bool pod_is_starting(const struct pod *pod);
static inline bool pod_finished(const struct pod *pod) {
    return pod->phase == POD_SUCCEEDED || pod->phase == POD_FAILED;
}
