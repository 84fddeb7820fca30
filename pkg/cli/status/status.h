/* The report that `status` prints, and the sections that fill it. */
#pragma once
#include "cli/command.h"
#include "engine/published_state.h"

/* One autoscaling object. All text is borrowed from the report's arena, or is constant. */
struct status_item {
    const char *namespace, *kind, *name;
    const char *target_kind, *target_name;
    const char *state;       /* a word or two: "Recommending", "Asleep" */
    const char *plain_state; /* replaces it in tables for people, or NULL */
    const char *summary;     /* what it decides now: "3 of 1-10 replicas" */
    const char *problem;     /* what is wrong and what to do, in words; NULL if nothing. It makes --check exit 3 */
    text_list details;       /* lines of explanation, shown for a named workload and with -o wide */
    const char *json;        /* a compact object of further facts for -o json, or NULL */
};

struct status_report {
    struct invocation *call;
    struct kube *kube;
    struct arena *arena;
    const char *namespace;                 /* NULL for all */
    const char *target_kind, *target_name; /* of the named workload, or NULL */
    const struct controller_state *controller;
    const struct settings *settings; /* the controller's, under the flags on the line */
    const char *absence_reason;      /* why no controller runs though one should, or NULL */
    VEC(struct status_item) items;
    bool has_in_place_vpas;
    struct error forbidden; /* the first section that we may not read */
};

/* Whether an object with this target belongs in the report. */
bool status_wants(const struct status_report *report, const char *target_kind, const char *target_name);
/* The item added so far that has this kind, namespace and name, or NULL: a later section may add to it. */
struct status_item *status_find(struct status_report *report, const char *kind, const char *namespace,
                                const char *name);

/* The objects of one kind that the report covers. */
struct kube_query status_query(const struct status_report *report, const struct kube_resource *resource);

/* Each lists one kind, filtered by -l, and pushes its items. ERROR_NOT_FOUND (no such API) counts as none. */
typedef bool status_section(struct status_report *report, struct error *err);
status_section status_add_vpas, status_add_hpas, status_add_policies;

/* For the VPAs: what their modes need, and then what becomes of the pods of those that resize in place. */
void status_note_update_mode(struct status_report *report, struct status_item *item, const char *mode);
status_section status_add_resizes;

/* Appends the report in the command's output format. */
void status_render(const struct status_report *report, struct buf *out);
bool status_needs_attention(const struct status_report *report);

/* The opening lines, about the controller, and what is wrong with it (NULL if nothing). */
void status_render_controller(const struct status_report *report, struct buf *out);
const char *status_controller_problem(const struct status_report *report);
/* Reads the controller's state and settings into the report. The settings are to be released. */
bool status_read_controller(struct status_report *report, struct error *err);

/* Whether a report with this hash is to be printed, after the one in *shown (0 at first). If so, prints what goes
 * between them, or clears a terminal. */
bool status_begin_frame(enum output_format format, bool watch, uint64_t *shown, uint64_t news);
/* Prints the report once, or with `watch` again whenever it changes. `scope` has the call, the client, the namespace
 * and the target filled in. */
bool status_show(const struct status_report *scope, bool watch, bool *needs_attention, struct error *err);
