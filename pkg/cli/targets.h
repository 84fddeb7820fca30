/* The WORKLOAD arguments of a command, and the objects that they stand for. */
#pragma once
#include "kube/discovery.h"

enum { TARGETS_MAX_INPUT_BYTES = 4 << 20 };

struct target {
    const char *type;      /* as typed: "deploy", "deployment.apps" */
    const char *name;      /* "" stands for every object of the type */
    const char *namespace; /* "" unless a line of standard input gave one */
};

struct targets {
    VEC(struct target) list; /* without repeats */
    bool given;              /* there were arguments; an empty standard input then means nothing, never everything */
    const char *selector;    /* -l, or NULL */
    bool all_namespaces;     /* -A */
};

/* Fills `list` and `given`; set the other two first. It takes TYPE/NAME..., TYPE NAME..., TYPE[,TYPE...] alone, and
 * "-". Lines of standard input are TYPE/NAME, TYPE NAME or NAMESPACE TYPE/NAME; a header and further columns are
 * ignored, so tables can be piped in. Names go neither with -l nor, unless they carry a namespace, with -A. Errors are
 * ERROR_USAGE. */
bool targets_parse(struct arena *arena, const text_list *arguments, struct targets *targets, struct error *err);
/* Adds the targets in the text of standard input. */
bool targets_parse_lines(struct arena *arena, struct str text, struct targets *targets, struct error *err);

/* Where to look for the target, or with NULL for the command as a whole. "" is the whole cluster. */
const char *target_namespace(const struct kube *kube, const struct targets *targets, const struct target *target);

/* The object is valid during the call only. Returning false, with err filled, ends the visit. */
typedef bool target_visitor(void *context, const struct kube_api *api, const struct json *object, struct error *err);
/* Gets each named object, and lists each bare type. With no arguments it lists `default_types`, a comma-separated list.
 * An object that two arguments name is visited once. */
bool targets_visit(struct kube *kube, const struct targets *targets, const char *default_types, target_visitor *visit,
                   void *context, struct error *err);

/* "deployment.apps/web", as -o name prints it. */
const char *target_full_name(struct arena *arena, const char *api_version, const char *kind, const char *name);
/* "deployment/web", for tables and messages. */
const char *target_short_name(struct arena *arena, const char *kind, const char *name);
