/* Strategic-merge patches that change resources, and the note from which such a change can be undone. */
#pragma once
#include "objects/pod_resources.h"
#include "json/json.h"

#define UNDO_ANNOTATION "kubectl-autoscale.dev/previous-resources"

/* The same containers twice. */
struct resource_change {
    struct containers before, after;
};

/* Appends the members of a pod's spec that change. Each list names all its containers, since kustomize would
 * otherwise move the patched ones to the front. */
void patch_write_containers(struct buf *out, const struct resource_change *change);

/* "containers" or "initContainers" */
const char *patch_list_name(const struct container *container);

/* The spec of a workload's pod template. */
const struct json *template_spec(const char *kind, const struct json *object);
/* Appends a workload's "spec" member, with these members as the spec of its pod template. */
void patch_write_template(struct buf *out, const char *kind, const char *pod_spec_members);

/* The annotation's value: for each container, the values that change, as the template spells them, and the new ones. */
const char *undo_note(struct arena *arena, const struct json *pod_spec, const struct resource_change *change);

struct undo {
    struct resource_change change;
    const char *pod_spec_members; /* of the patch */
    bool is_overtaken;            /* someone has changed the values since */
};
/* Fails with ERROR_NOT_FOUND if the workload has no note, and with ERROR_INVALID if that cannot be read. */
bool undo_read(struct arena *arena, const char *kind, const struct json *object, struct undo *undo, struct error *err);

/* What will set the workload's resources back, such as "Argo CD"; NULL if nothing is known to. The object is a
 * report's manifest. */
const char *template_manager(struct arena *arena, const struct json *object);
