/* Whether a pod may go to a node can depend on which other nodes there are. So an attempt drafts the set of nodes by
 * sizes alone, packs that set by the scheduler's rules, and then makes its moves again until the set holds still. */
#include "model/savings/repack.h"

#include "model/savings/pack_by_node.h"
#include "model/savings/pack_by_pod.h"

/* Attempts go on until a fixed effort is spent, so a small cluster, of which one node is a larger share, gets more. */
enum {
    PLAIN_VARIATIONS = 2,
    MOST_VARIATIONS = 64,
    EFFORT_TO_SPEND = 400000,
    EFFORT_FOR_A_POD = 12,
    RESTARTS_TO_HOLD_ALL = 3,
    MOST_RESTARTS = 8
};

static struct pack_attempt *draft(struct arena *arena, const struct pack_problem *problem, uint64_t variation,
                                  const double *worths) {
    struct pack_attempt *attempt = pack_attempt_new(arena, problem, variation, false);
    attempt->worths = worths;
    pack_open_required(attempt);
    VEC_EACH (tier, &problem->tiers) pack_by_node(attempt, *tier);
    return attempt;
}

/* Moves each pod's worth toward its share of its node's price. Pods that ended up on poorly filled nodes gain, so the
 * next draft finds room for them first. This is known as sequential value correction. */
static void correct_worths(const struct pack_attempt *drafted, double *worths) {
    static const double pull = 0.4, least_bulk = 0.01;
    double *sums = ARENA_ARRAY(drafted->arena, double, drafted->bins.len);
    bool is_first = drafted->variation == 0;
    VEC_EACH (pod, &drafted->problem->pods)
        if (is_first) worths[pod->index] = footprint_bulk(&pod->size) + least_bulk;
    VEC_EACH (move, &drafted->moves) sums[move->bin] += worths[move->pod->index];
    VEC_EACH (move, &drafted->moves) {
        double ratio = drafted->bins.items[move->bin].node->source->weight / sums[move->bin];
        worths[move->pod->index] *= is_first ? ratio : 1 + pull * (MIN(ratio, 2.0) - 1);
    }
}

static struct pack_attempt *draft_as_it_stands(struct arena *arena, const struct pack_problem *problem) {
    struct pack_attempt *attempt = pack_attempt_new(arena, problem, 1, false);
    VEC_EACH (node, &problem->nodes)
        if (!node->is_new) pack_open(attempt, node);
    VEC_EACH (tier, &problem->tiers) {
        VEC_EACH (pod, &(*tier)->pods) {
            if ((*pod)->source->node)
                pack_place(attempt, *pod, (*pod)->source->node->index);
            else
                *VEC_PUSH(arena, &attempt->unplaced) = *pod;
        }
    }
    return attempt;
}

static bool is_large(const struct pack_pod *pod, const struct pack_node *node) {
    DIMENSION_EACH (d)
        if (d != DIMENSION_PODS && pod->size.of[d] * 4 > MAX(node->room.of[d], 0)) return true;
    return false;
}

/* Large pods keep their places, since they would find none once the particular pods are spread over all nodes. */
static struct pack_attempt *pack_drafted_nodes(const struct pack_attempt *drafted) {
    const struct pack_problem *problem = drafted->problem;
    struct pack_attempt *attempt = pack_attempt_new(drafted->arena, problem, drafted->variation, true);
    VEC_EACH (bin, &drafted->bins) pack_open(attempt, bin->node);
    VEC_EACH (tier, &problem->tiers) pack_open_domains(attempt, *tier);
    VEC_EACH (move, &drafted->moves)
        if (!move->pod->is_particular && is_large(move->pod, drafted->bins.items[move->bin].node) &&
            pack_fits(attempt, move->pod, move->bin))
            pack_place(attempt, move->pod, move->bin);
    VEC_EACH (tier, &problem->tiers) {
        pack_by_pod(attempt, *tier);
        pack_by_node(attempt, *tier);
    }
    pack_unplaced(attempt, true);
    return attempt;
}

/* Makes the same moves by the scheduler's rules. One that is refused waits, as others may clear its way. */
static struct pack_attempt *replay(const struct pack_attempt *former, bool drops_empty_nodes) {
    enum { MOST_SWEEPS = 16 };
    struct arena *arena = former->arena;
    struct pack_attempt *attempt = pack_attempt_new(arena, former->problem, former->variation, true);
    size_t *bins = ARENA_ARRAY(arena, size_t, former->bins.len);
    for (size_t i = 0; i < former->bins.len; i++)
        if (former->bins.items[i].pods || !drops_empty_nodes) bins[i] = pack_open(attempt, former->bins.items[i].node);
    pack_open_required(attempt);
    struct pack_move *waiting = former->moves.items;
    size_t count = former->moves.len;
    for (size_t sweep = 0, before = 0; sweep < MOST_SWEEPS && count != before; sweep++) {
        before = count;
        count = 0;
        for (const struct pack_move *move = waiting; move < waiting + before; move++) {
            if (pack_fits(attempt, move->pod, bins[move->bin]))
                pack_place(attempt, move->pod, bins[move->bin]);
            else
                waiting[count++] = *move;
        }
    }
    for (size_t i = 0; i < count; i++) *VEC_PUSH(arena, &attempt->unplaced) = waiting[i].pod;
    VEC_EACH (pod, &former->unplaced) *VEC_PUSH(arena, &attempt->unplaced) = *pod;
    return attempt;
}

/* The result's moves were all checked against the very nodes that it ends with. */
static struct pack_attempt *settle(struct pack_attempt *attempt) {
    enum { ROUNDS_THAT_DROP = 2, MOST_ROUNDS = 8 };
    for (int round = 0;; round++) {
        attempt = replay(attempt, round < ROUNDS_THAT_DROP);
        size_t bins = attempt->bins.len;
        bool had_unplaced = attempt->unplaced.len > 0, has_empty = false;
        pack_unplaced(attempt, round < MOST_ROUNDS);
        VEC_EACH (bin, &attempt->bins) has_empty |= !bin->pods && !bin->node->is_kept;
        if (attempt->bins.len == bins && !(round == 0 && had_unplaced && has_empty)) return attempt;
    }
}

static bool is_better(const struct pack_attempt *a, const struct pack_attempt *b) {
    static const double same_cost = 1e-9;
    if (!b || a->unplaced.len != b->unplaced.len) return !b || a->unplaced.len < b->unplaced.len;
    double ratio = pack_cost(a) / pack_cost(b);
    return ratio < 1 - same_cost || (ratio < 1 + same_cost && a->bins.len < b->bins.len);
}

struct contest {
    struct arena best_arena, arena;
    struct pack_attempt *best;
};

static void enter(struct contest *contest, struct pack_attempt *attempt) {
    sim_undo(attempt->problem->sim, 0);
    if (is_better(attempt, contest->best)) {
        struct arena beaten = contest->best_arena;
        contest->best = attempt;
        contest->best_arena = contest->arena;
        contest->arena = beaten;
    }
    arena_release(&contest->arena);
}

static void run_contest(struct contest *contest, const struct pack_problem *problem) {
    double *worths = heap_alloc((problem->pods.len + 1) * sizeof *worths);
    for (size_t variation = 0, effort = 0; variation < MOST_VARIATIONS && effort < EFFORT_TO_SPEND; variation++) {
        struct pack_attempt *attempt =
            draft(&contest->arena, problem, variation, variation < PLAIN_VARIATIONS ? NULL : worths);
        if (!variation || attempt->worths) correct_worths(attempt, worths);
        effort += attempt->effort + problem->pods.len * EFFORT_FOR_A_POD;
        enter(contest, settle(problem->has_particular ? pack_drafted_nodes(attempt) : attempt));
    }
    free(worths);
    /* The present layout may be as good as any, and then nothing needs to move. */
    struct pack_attempt *present = draft_as_it_stands(&contest->arena, problem);
    double cost = 0;
    VEC_EACH (bin, &present->bins) cost += bin->pods || bin->node->is_kept ? bin->node->source->weight : 0;
    if (contest->best->unplaced.len || cost <= pack_cost(contest->best)) {
        present = settle(present);
        if (!is_better(contest->best, present)) contest->best = NULL;
        enter(contest, present);
    }
}

static bool is_wanted_beside(const struct pack_pod *pod, const struct pack_pod *other) {
    VEC_EACH (term, &pod->simulated->facts->rules->affinity) {
        bool is_near = term->namespace_selector != NULL;
        VEC_EACH (namespace, &term->namespaces) is_near |= text_equal(*namespace, other->source->meta->namespace);
        if (is_near && selector_matches(&term->pods, &other->source->meta->labels)) return true;
    }
    return false;
}

/* A running pod that found no place stays where it is, with the pods that it must be near. That can take
 * another's place in turn, so with `holds_all` every pod stays whose fit depends on others. */
static bool hold_unplaced(const struct pack_attempt *attempt, const char **stays, bool holds_all) {
    bool holds_any = false;
    const struct topology_peers *last = NULL;
    VEC_EACH (each, &attempt->unplaced) {
        const struct pack_pod *pod = *each;
        if (!pod->source->node) continue;
        stays[pod->index] = "found no other place that meets its constraints";
        holds_any = true;
        if (!pod->simulated->facts->rules->affinity.len || pod->simulated->peers == last) continue;
        last = pod->simulated->peers;
        VEC_EACH (other, &attempt->problem->pods)
            if (other->tier && other->source->node && !stays[other->index] && is_wanted_beside(pod, other))
                stays[other->index] = "is needed where it is by another pod's affinity";
    }
    VEC_EACH (pod, &attempt->problem->pods)
        if (holds_any && holds_all && pod->is_particular && pod->source->node && !stays[pod->index])
            stays[pod->index] = "has constraints that no packing met together with those of other pods";
    return holds_any;
}

static void add_to_layout(struct arena *arena, struct layout *layout, struct layout_pod placed) {
    *VEC_PUSH(arena, &layout->pods) = placed;
    struct footprint size = footprint_of(&fleet_pod_facts(placed.pod, layout->stage)->requests, 1);
    footprint_shift(&layout->nodes.items[placed.node].requested, &size, 1);
}

static struct layout layout_of_attempt(struct arena *arena, const struct pack_attempt *attempt) {
    const struct pack_problem *problem = attempt->problem;
    struct layout layout = {.stage = problem->request->stage};
    layout.pods.items = ARENA_ARRAY(arena, struct layout_pod, layout.pods.cap = problem->pods.len);
    size_t added = 0;
    VEC_EACH (bin, &attempt->bins) {
        const struct fleet_node *source = bin->node->source;
        *VEC_PUSH(arena, &layout.nodes) = (struct layout_node){
            .source = source,
            .name = bin->node->is_new ? arena_printf(arena, "new-node-%zu", ++added) : source->node->meta.name,
            .is_new = bin->node->is_new};
        VEC_EACH (pod, &bin->node->fixed)
            add_to_layout(arena, &layout,
                          (struct layout_pod){.pod = (*pod)->source,
                                              .node = layout.nodes.len - 1,
                                              .stays = (*pod)->stays ? arena_text(arena, (*pod)->stays) : NULL});
    }
    VEC_EACH (move, &attempt->moves)
        add_to_layout(arena, &layout, (struct layout_pod){.pod = move->pod->source, .node = move->bin});
    VEC_EACH (pod, &problem->pods)
        if (pod->is_homeless)
            *VEC_PUSH(arena, &layout.unplaced) =
                (struct layout_pod){.pod = pod->source, .stays = arena_text(arena, pod->stays)};
    VEC_EACH (pod, &attempt->unplaced)
        *VEC_PUSH(arena, &layout.unplaced) =
            (struct layout_pod){.pod = (*pod)->source, .stays = "found no place that meets its constraints"};
    return layout;
}

struct layout repack(struct arena *arena, const struct pack_request *request) {
    const char **stays = heap_alloc((request->pods.len + 1) * sizeof *stays);
    struct layout layout = {0};
    for (int restarts = 0, is_done = false; !is_done; restarts++) {
        struct arena scratch = {0};
        struct contest contest = {0};
        run_contest(&contest, pack_problem_make(&scratch, request, stays));
        is_done = restarts == MOST_RESTARTS || !hold_unplaced(contest.best, stays, restarts >= RESTARTS_TO_HOLD_ALL);
        if (is_done) layout = layout_of_attempt(arena, contest.best);
        arena_release(&contest.arena);
        arena_release(&contest.best_arena);
        arena_release(&scratch);
    }
    free((void *)stays);
    return layout;
}

struct layout layout_of_fleet(struct arena *arena, const struct fleet *fleet) {
    struct layout layout = {.stage = STAGE_NOW};
    layout.pods.items = ARENA_ARRAY(arena, struct layout_pod, layout.pods.cap = fleet->pods.len);
    VEC_EACH (node, &fleet->nodes)
        *VEC_PUSH(arena, &layout.nodes) = (struct layout_node){.source = node, .name = node->node->meta.name};
    VEC_EACH (pod, &fleet->pods)
        if (pod->node) add_to_layout(arena, &layout, (struct layout_pod){.pod = pod, .node = pod->node->index});
    return layout;
}
