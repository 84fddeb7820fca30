/* The compact record of a VerticalPodAutoscaler, and its status as JSON. Absent text is "". */
#pragma once
#include "model/sizing/estimate.h"
#include "objects/workload.h"

typedef VEC(struct recommendation) recommendations;

struct vpa_status {
    recommendations containers; /* sorted by name */
    conditions conditions;
    int64_t observed_generation;
};

struct vpa {
    struct record meta;
    struct target_ref target;
    const char *update_mode;           /* Recreate if it is not given */
    int64_t min_replicas;              /* of the update policy; 0 if it is not given */
    const char *recommenders;          /* comma-separated */
    const char *whole_core_containers; /* likewise: those with the integerCPU annotation */
    struct container_policies policies;
    const char *flaw; /* what in the spec cannot be read */
    struct vpa_status status;
    int64_t upstream_wrote; /* when the VPA recommender last wrote the status, or 0 */
};

/* A record_decoder, which needs no context. */
bool vpa_decode(struct arena *arena, const struct json *object, void *record, void *context);
/* For an engine whose cache of VPAs is not ready: says what to do if that is for want of the CRD. Returns false. */
bool vpa_explain_unlisted(struct error *err);
/* Whether its namespace is one that the settings let us act in. */
bool vpa_namespace_in_scope(const char *namespace, const struct settings *settings);
/* Whether, besides, it asks for our recommender. */
bool vpa_is_served(const struct vpa *vpa, const struct settings *settings);

/* NULL if there is none for that container. */
const struct recommendation *recommendations_find(const recommendations *list, const char *container);
/* Appends containerName and the four estimates to an open JSON object. */
void recommendation_write_members(struct buf *out, const struct recommendation *recommendation);
void vpa_status_write(struct buf *out, const struct vpa_status *status);
