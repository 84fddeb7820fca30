/* The Kubernetes objects that files define, directly or through kustomize and Helm, and the edits that are due. */
#pragma once
#include "objects/pod.h"
#include "vertical/manifests/files.h"
#include "json/yaml_edit.h"

enum size_part { PART_REQUEST, PART_LIMIT, PART_COUNT };
#define PART_EACH(part) for (enum size_part part = PART_REQUEST; (part) < PART_COUNT; (part)++)
static inline const char *size_part_key(enum size_part part) { return part == PART_REQUEST ? "requests" : "limits"; }

/* One container's request and limit of one resource, which change together or not at all. */
struct size_edit {
    struct manifest_workload *workload;
    const char *container;
    enum container_role role;
    enum resource resource;
    int64_t written[PART_COUNT];                   /* In the manifest. Each of these may be AMOUNT_UNSET. */
    int64_t before[PART_COUNT], after[PART_COUNT]; /* As a pod gets them. */
    struct size_site *sites[PART_COUNT];           /* NULL where no file has a place for it. */
    const char *position;                          /* "file:line" */
    const char *problem;                           /* Why it is left, and what to do; or NULL. */
    const char *note;                              /* Why it differs from the container's own advice, or NULL. */
    struct size_edit *group;                       /* Leads to the edits that must be made with it. */
    bool is_pinned;   /* Its values are written out, since new keys beside them would displace their defaults. */
    bool is_withheld; /* From a trial. */
};

/* A comment that ties a mapping of resources to a container. */
struct marker {
    const char *container;
    struct manifest_file *file;
    const struct yaml_value *resources;
    unsigned line;
};

struct manifest_workload {
    const char *namespace, *kind, *name;
    const struct json *object;
    struct manifest_file *file;
    unsigned line;

    /* It has one of these three origins. */
    const struct yaml_value *written;
    struct renderer *renderer;
    VEC(struct marker) markers;

    size_t index;                   /* Among its renderer's objects. */
    struct manifest_workload *twin; /* Another definition of the same workload, or NULL. */
    bool is_repeat;                 /* That other one came first. */
    struct workload_report *report; /* NULL unless it is chosen. */
    VEC(struct size_edit) edits;
};
typedef VEC(struct manifest_workload *) manifest_workload_list;
typedef VEC(const struct json *) json_list;

/* See read.h. */
struct manifests {
    struct arena arena;
    struct manifest_files files;
    const char *namespace; /* For objects that name none. */
    manifest_workload_list workloads;
    json_list others; /* The objects that are not workloads. */
    VEC(struct renderer *) renderers;
    text_list problems; /* Whole messages about what could not be read. */

    struct snapshot vpas;
    struct map by_name;        /* Workloads. */
    struct map kustomizations; /* By the real path of their folder. */
};

/* Visits the objects of a document: itself, or the items of a List. */
void manifests_unpack(const struct yaml_value *document, void (*visit)(void *context, const struct yaml_value *object),
                      void *context);
/* Takes an object, whose `origin` has its file and line, and what it was made by. Returns the workload, if it is one.
 */
struct manifest_workload *manifests_add(struct manifests *manifests, const struct json *object,
                                        const struct manifest_workload *origin);
/* Adds a workload whose identity is filled in, and notes whether it is defined already. */
struct manifest_workload *manifests_add_workload(struct manifests *manifests, const struct manifest_workload *workload);
struct manifest_workload *manifests_find(struct manifests *manifests, const char *namespace, const char *kind,
                                         const char *name);
void manifests_add_problem(struct manifests *manifests, const char *format, ...) PRINTF(2, 3);

/* The keys that lead to the pod's spec in an object of this kind. */
const char *manifest_pod_path(struct arena *arena, const char *kind);
const struct json *manifest_pod_spec(const struct json *object);
static inline const char *manifest_list_key(enum container_role role) {
    return role == CONTAINER_MAIN ? "containers" : "initContainers";
}
/* The "resources" of an edit's container in some version of its workload's object. */
const struct json *manifest_resources(const struct json *object, const struct size_edit *edit);
