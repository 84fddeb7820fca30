/* The step that looks best can lead to a dearer whole. So several first steps are each followed to the end, and the
 * whole answers are compared. Every answer is judged by its layout, which is what the next pass will see. */
#include "model/packing/purchase.h"

#include "model/packing/estimate.h"
#include "model/packing/layout.h"

enum {
    FIRST_STEPS = 6,  /* that are followed although they serve only some of the pods */
    MAX_LAYOUTS = 24, /* for each of them */
    /* The search ends after this many searches for a node. Whatever is left then waits for the next pass. */
    SEARCHES_AT_LEAST = 500000,
    SEARCHES_FOR_EACH_POD = 40,
};

struct answer {
    int64_t unserved;
    struct node_cost cost;
};

struct purchase_search {
    struct planner *planner;
    const char *expanders;
    const batch_list *waiting;
    batch_list *left;
    batch_list unplaced; /* what is left with no increase */
    int64_t hopeless;    /* those of them that suit no group that can grow */
    int64_t most_searches;
    estimate_list next_steps;

    struct answer best;
    int64_t *best_increases;
    bool is_best_laid_out;
};

static bool has_time(const struct purchase_search *search) { return search->planner->searches < search->most_searches; }

static bool is_better(const struct purchase_search *search, struct answer a, double share, struct answer b) {
    return a.unserved != b.unserved ? a.unserved < b.unserved
                                    : node_cost_is_below(search->expanders, a.cost, share, b.cost);
}

/* Lays the present increases out, and keeps them if they beat this share of the best so far. */
static struct answer judge(struct purchase_search *search, double share) {
    struct planner *planner = search->planner;
    layout_make(planner, search->waiting, search->left);
    struct answer answer = {.unserved = batches_count_pods(search->left)};
    VEC_EACH (group, &planner->plan->groups) node_cost_add(&answer.cost, group->node_cost, group->increase);
    search->is_best_laid_out = is_better(search, answer, share, search->best);
    if (!search->is_best_laid_out) return answer;
    search->best = answer;
    int64_t *increase = search->best_increases;
    VEC_EACH (group, &planner->plan->groups) *increase++ = group->increase;
    return answer;
}

/* Takes one step, if it adds a node, and then the best next ones until none helps. Returns whether it took any. */
static bool extend(struct purchase_search *search, const struct node_estimate *step) {
    bool grew = step->expansion.nodes > 0;
    if (grew) estimate_adopt(search->planner, step, search->left);
    while (search->left->len && has_time(search)) {
        estimates_make(search->planner, search->left, &search->next_steps);
        if (!search->next_steps.len) break;
        estimate_adopt(search->planner, search->next_steps.items, search->left);
        grew = true;
    }
    return grew;
}

/* An estimate adds nodes one by one, and a layout has them all from the start, so the two can disagree. Nodes are
 * added where the layout leaves pods over, and taken away where it leaves them empty, until neither helps. */
static void follow(struct purchase_search *search, const struct node_estimate *first_step, double share) {
    struct planner *planner = search->planner;
    VEC_EACH (group, &planner->plan->groups) planner_grow(planner, group, -group->increase);
    layout_make(planner, search->waiting, search->left);
    extend(search, first_step);
    struct answer settled = {.unserved = INT64_MAX};
    for (int layouts = 0; layouts < MAX_LAYOUTS; layouts++) {
        struct answer answer = judge(search, share);
        if (search->is_best_laid_out) share = 1;
        struct node_estimate again = estimate_make(planner, &first_step->expansion.groups, search->left);
        if (!extend(search, &again)) {
            if (!is_better(search, answer, 1, settled) || !layout_trim(planner)) return;
            settled = answer;
        }
        search->is_best_laid_out = false;
    }
}

/* Whether the step may cost less than the best answer. A layout can spare a node that the estimate added. */
static bool may_be_cheaper(const struct purchase_search *search, const struct expansion *step, double share) {
    struct node_cost least = step->cost;
    node_cost_add(&least, step->groups.items[0]->node_cost, -1);
    return search->best.unserved > search->hopeless ||
           node_cost_is_below(search->expanders, least, share, search->best.cost);
}

static bool serves_as_many(const struct purchase_search *search, const struct expansion *step) {
    return batches_count_pods(&search->unplaced) - step->pods <= search->best.unserved;
}

/* What the group's nodes would cost for all pods that suit them, if no room were lost. */
static struct expansion perfect_packing(const struct purchase_search *search, const group_list *alone) {
    const struct group_plan *group = alone->items[0];
    struct expansion step = {.groups = *alone};
    int64_t requests[RESOURCE_COUNT] = {0};
    VEC_EACH (batch, &search->unplaced) {
        if (!batch_suits(search->planner, batch, group)) continue;
        step.pods += (int64_t)batch->pods.len;
        RESOURCE_EACH (r) requests[r] += batch_sample(batch)->facts->requests.of[r] * (int64_t)batch->pods.len;
    }
    RESOURCE_EACH (r) {
        int64_t room = MAX(group->template->allocatable.of[r] - group->empty_node.requested.of[r], 1);
        step.nodes = MAX(step.nodes, (requests[r] + room - 1) / room);
    }
    node_cost_add(&step.cost, group->node_cost, step.nodes);
    return step;
}

/* One of several like groups wins alone only by a margin, since balance has a worth of its own. */
static void try_each_alone(struct purchase_search *search, const group_list *groups) {
    struct planner *planner = search->planner;
    const double share = 1 - BALANCE_TOLERANCE;
    group_list members = {0};
    VEC_EACH (group, groups) *VEC_PUSH(planner->arena, &members) = *group;
    VEC_EACH (group, &members) {
        const group_list alone = {.items = group, .len = 1};
        struct expansion bound = perfect_packing(search, &alone);
        if (!has_time(search) || !serves_as_many(search, &bound) || !may_be_cheaper(search, &bound, share)) continue;
        VEC_EACH (each, &planner->plan->groups) planner_grow(planner, each, -each->increase);
        layout_make(planner, search->waiting, search->left);
        search->is_best_laid_out = false;
        struct node_estimate step = estimate_make(planner, &alone, search->left);
        if (serves_as_many(search, &step.expansion) && may_be_cheaper(search, &step.expansion, share))
            follow(search, &step, share);
    }
}

static int64_t count_hopeless(struct planner *planner, const batch_list *pods) {
    group_list growing = {0};
    VEC_EACH (group, &planner->plan->groups)
        if (!group->cannot_grow && planner_headroom(planner, group).nodes) *VEC_PUSH(planner->arena, &growing) = group;
    int64_t hopeless = 0;
    VEC_EACH (batch, pods) hopeless += batch_count_choices(planner, batch, &growing) ? 0 : (int64_t)batch->pods.len;
    return hopeless;
}

void purchase_choose(struct planner *planner, const batch_list *waiting, batch_list *left) {
    estimate_list steps = {0};
    estimates_make(planner, left, &steps);
    if (!steps.len) return;
    struct purchase_search search = {
        .planner = planner,
        .expanders = planner->in.settings->expander,
        .waiting = waiting,
        .left = left,
        .hopeless = count_hopeless(planner, left),
        .most_searches = planner->searches + SEARCHES_AT_LEAST + SEARCHES_FOR_EACH_POD * batches_count_pods(waiting),
        .best.unserved = batches_count_pods(left),
        .best_increases = ARENA_ARRAY(planner->arena, int64_t, planner->plan->groups.len),
    };
    batches_copy(planner->arena, &search.unplaced, left);
    size_t allowed = 0;
    while (allowed < steps.len &&
           expansion_is_up_to_cost(search.expanders, &steps.items[0].expansion, &steps.items[allowed].expansion))
        allowed++;
    steps.len = allowed;
    VEC_EACH (step, &steps) {
        bool is_promising = step < steps.items + FIRST_STEPS || serves_as_many(&search, &step->expansion);
        if (is_promising && has_time(&search) && may_be_cheaper(&search, &step->expansion, 1)) follow(&search, step, 1);
    }
    VEC_EACH (step, &steps)
        if (step->expansion.groups.len > 1) try_each_alone(&search, &step->expansion.groups);
    if (search.is_best_laid_out) return;
    const int64_t *increase = search.best_increases;
    VEC_EACH (group, &planner->plan->groups) planner_grow(planner, group, *increase++ - group->increase);
    layout_make(planner, waiting, left);
}
