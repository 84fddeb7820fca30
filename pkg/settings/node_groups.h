/* The text forms that name node groups: --nodes, the ConfigMap's key `settings`, and the filter for discovery. */
#pragma once
#include "settings/settings.h"

enum { NODE_GROUP_MAX_SIZE = 100000, NODE_GROUP_LIST_MAX = 1000, NODE_GROUP_NAME_MAX = 400 };

struct group_bounds {
    const char *name; /* NAME, NAMESPACE/NAME or KIND/NAMESPACE/NAME */
    int64_t min, max;
};
typedef VEC(struct group_bounds) group_bounds_list;

/* All of these fail with ERROR_INVALID. */

/* {"nodeGroups":[{"name":"a","minSize":1,"maxSize":3}]}, or the same as YAML. One bad entry fails the whole. */
bool node_group_list_parse(struct arena *arena, const char *text, group_bounds_list *list, struct error *err);
const char *node_group_list_text(struct arena *arena, const group_bounds_list *list);
/* The list in force: that of `settings` if it is set, else that of --nodes. Fails if a name is given twice. */
bool node_groups_in_force(struct arena *arena, const struct settings *settings, group_bounds_list *list,
                          struct error *err);
/* Applies edits, each MIN:MAX:NAME or NAME- (which takes the group off the list). */
bool node_group_list_edit(struct arena *arena, group_bounds_list *list, const text_list *edits, struct error *err);

/* clusterapi:namespace=N,clusterName=C,LABEL=VALUE */
struct discovery_filter {
    const char *namespace, *cluster; /* NULL for any */
    assignments labels;
};
bool discovery_filter_parse(struct arena *arena, const char *text, struct discovery_filter *filter, struct error *err);

struct total_range {
    int64_t min, max;
};
bool total_range_parse(const char *text, struct total_range *range, struct error *err);

/* For the table of settings. */
bool check_node_group(const char *text, struct error *err);
bool check_node_group_list(const char *text, struct error *err);
bool check_group_discovery(const char *text, struct error *err);
bool check_total_range(const char *text, struct error *err);
bool check_node_groups_in_force(const struct settings *settings, struct error *err);
