#include "model/packing/node_template.h"

#include "model/packing/typical_node.h"

/* A description gives capacity, of which a real node can allocate less. Without this, a pod that fits only the
 * description would buy a useless node each time the group had returned to zero. */
static void learn_allocatable(struct group_timers *timers, const struct node *description,
                              const struct node_plan *model, struct node *template) {
    RESOURCE_EACH (r) {
        if (model) {
            timers->described[r] = description->allocatable.of[r];
            timers->allocatable[r] = model->node->allocatable.of[r];
        } else if (timers->described[r] == description->allocatable.of[r]) {
            template->allocatable.of[r] = timers->allocatable[r];
        }
    }
}

static struct node *fresh_copy(struct arena *arena, const struct settings *settings, const struct node *source) {
    struct node *copy = ARENA_NEW(arena, struct node);
    *copy = (struct node){.meta = {.name = "", .labels = source->meta.labels},
                          .allocatable = source->allocatable,
                          .max_pods = source->max_pods,
                          .ready = true};
    VEC_EACH (taint, &source->taints)
        if (!node_taint_is_transient(taint->key) && !taint_is_among(taint, &settings->startup_taints) &&
            !taint_is_among(taint, &settings->status_taints))
            *VEC_PUSH(arena, &copy->taints) = *taint;
    return copy;
}

static bool runs_daemon(const sim_pod_list *pods, const struct sim_pod *daemon) {
    VEC_EACH (pod, pods)
        if (text_equal((*pod)->meta->owner.uid, daemon->meta->uid)) return true;
    return false;
}

static void choose_template(struct planner *planner, struct group_plan *group) {
    const struct node_plan *model = typical_node_find(planner, group->group);
    const struct node *description = group->group->description;
    if (!model && !description) return;
    struct node *template = fresh_copy(planner->arena, planner->in.settings, model ? model->node : description);
    if (description) learn_allocatable(group->timers, description, model, template);
    group->template = group->empty_node.facts = template;
    if (model) {
        group->empty_node.attach_limits = id_map_find(&planner->in.snapshot->csi_nodes, "", model->node->meta.name);
        VEC_EACH (pod, &model->pods)
            if (((*pod)->facts->daemon || (*pod)->facts->mirror) && !(*pod)->meta->deleted)
                sim_node_add(planner->arena, &group->empty_node, *pod);
    }
    VEC_EACH (daemon, &planner->daemon_pods)
        if (!fit_placement(*daemon, template).what && !runs_daemon(&group->empty_node.pods, *daemon))
            sim_node_add(planner->arena, &group->empty_node, *daemon);
}

void node_templates_choose(struct planner *planner) {
    VEC_EACH (group, &planner->plan->groups) {
        if (group->group->skipped) continue;
        choose_template(planner, group);
        if (!group->template && !group->cannot_grow)
            group->cannot_grow = "no node to copy, and no capacity annotations";
    }
}

void reserve_for_daemons(struct planner *planner, const struct node_plan *node) {
    if (planner->in.now - node->node->meta.created >= NODE_SETTLING_TIME) return;
    VEC_EACH (daemon, &planner->daemon_pods)
        if (!runs_daemon(&node->pods, *daemon) && !fit_check(planner->sim, *daemon, node->index).what)
            sim_place(planner->sim, *daemon, node->index);
}

size_t node_template_add(struct planner *planner, struct group_plan *group, bool is_bought_now) {
    struct arena *arena = planner->arena;
    struct node *node = ARENA_NEW(arena, struct node);
    *node = *group->template;
    node->meta.name = arena_printf(arena, "new node %zu", planner->new_nodes.len);
    struct label *labels = ARENA_ARRAY(arena, struct label, node->meta.labels.len + 1);
    size_t len = 0;
    labels[len++] = (struct label){.key = NODE_HOSTNAME_LABEL, .value = node->meta.name};
    VEC_EACH (label, &node->meta.labels)
        if (!text_equal(label->key, NODE_HOSTNAME_LABEL)) labels[len++] = *label;
    node->meta.labels = (struct labels){.items = labels, .len = len};

    size_t index = sim_add_node(planner->sim, node, group->empty_node.attach_limits, true);
    *VEC_PUSH(arena, &planner->new_nodes) = (struct new_node){.group = group, .is_bought_now = is_bought_now};
    VEC_EACH (pod, &group->empty_node.pods) sim_place(planner->sim, *pod, index);
    return index;
}

struct fit_reason node_template_check_alone(const struct group_plan *group, const struct sim_pod *pod) {
    struct fit_reason reason = fit_placement(pod, group->empty_node.facts);
    return reason.what ? reason : fit_room(pod, &group->empty_node);
}

struct fit_reason node_template_check(struct planner *planner, struct group_plan *group, struct sim_pod *pod) {
    struct fit_reason reason = node_template_check_alone(group, pod);
    if (reason.what || !topology_concerns(planner->sim->topology, pod->peers)) return reason;
    size_t mark = sim_mark(planner->sim);
    reason = fit_check(planner->sim, pod, node_template_add(planner, group, true));
    planner_undo(planner, mark);
    return reason;
}
