/* Pods are sorted onto shelves by their shape, the bulkiest first. Each step looks at the largest pod on every shelf
 * that still fits, and takes the one that points best at what the node has yet to fill. A node that ends up poorly
 * filled is tried again with some noise in those choices. */
#include "model/savings/filler.h"

#include <math.h>

#include "base/id_map.h"
#include "model/pricing/prices.h"

#define STORAGE "ephemeral-storage"
enum { MOST_TRIALS = 32, STEPS_PER_NODE = 128, FLATTEST_SHAPE = 6 };
static const double good_enough = 0.995;

struct size_class {
    struct footprint size;
    double bulk, worth; /* The worth is the mean of its pods'. */
    int64_t shape;
    VEC(void *) pods;
    size_t order, taken, left; /* `left` also leaves out what the trial under way holds. */
    struct shelf *shelf;
};
typedef VEC(struct size_class *) class_list;

/* A tree over the classes of one shape. Each entry has the least amounts of any pod beneath it. */
struct shelf {
    struct size_class **classes;
    size_t leaves;
    struct footprint *least;
};

struct node_filler {
    struct arena *arena;
    uint64_t variation, dice;
    struct id_map by_size;
    class_list classes, trial, plan;
    VEC(struct shelf *) shelves;
    size_t planned_taken, effort;
    struct footprint demand;
};

struct footprint footprint_of(const struct resource_list *amounts, int64_t pods) {
    return (struct footprint){{[DIMENSION_CPU] = (double)amounts->of[RESOURCE_CPU],
                               [DIMENSION_MEMORY] = (double)amounts->of[RESOURCE_MEMORY],
                               [DIMENSION_PODS] = (double)pods,
                               [DIMENSION_GPUS] = (double)prices_count_gpus(amounts),
                               [DIMENSION_STORAGE] = (double)resource_list_other(amounts, STORAGE)}};
}

bool footprint_covers(const struct resource_list *amounts) {
    size_t asked = 0;
    VEC_EACH (other, &amounts->others) asked += other->amount && !text_equal(other->name, STORAGE);
    return asked == (prices_count_gpus(amounts) > 0);
}

/* In cores, at about the ratios in which clouds sell them. */
double footprint_bulk(const struct footprint *footprint) {
    enum { GIB_PER_CORE = 8, CORES_PER_GPU = 32 };
    return footprint->of[DIMENSION_CPU] / MILLICORES + footprint->of[DIMENSION_MEMORY] / (double)(GIB_PER_CORE * GIB) +
           footprint->of[DIMENSION_GPUS] * CORES_PER_GPU;
}

struct node_filler *filler_new(struct arena *arena, uint64_t variation) {
    struct node_filler *filler = ARENA_NEW(arena, struct node_filler);
    *filler = (struct node_filler){.arena = arena, .variation = variation, .dice = variation};
    return filler;
}

/* Memory to CPU in powers of two; with GPUs, also their number and the CPU that goes with each. */
static int64_t shape_of(const struct footprint *size) {
    double cpu = size->of[DIMENSION_CPU] + 1, gpus = size->of[DIMENSION_GPUS];
    int64_t ratio = ilogb((size->of[DIMENSION_MEMORY] + 1) / (double)(4 * MIB) / cpu);
    uint64_t shape = id_mix(0, (uint64_t)MAX(MIN(ratio, FLATTEST_SHAPE), -FLATTEST_SHAPE));
    if (gpus > 0) shape = id_mix(id_mix(shape, (uint64_t)ilogb(gpus)), (uint64_t)ilogb(cpu * cpu / gpus / gpus));
    return (int64_t)(shape >> 1);
}

void filler_add(struct node_filler *filler, const struct footprint *size, double worth, void *pod) {
    uint64_t id = 0;
    DIMENSION_EACH (d) id = id_mix(id, (uint64_t)size->of[d]);
    struct id_slot *slot = id_map_at(filler->arena, &filler->by_size, id);
    struct size_class *class = slot->value;
    if (!class) {
        class = slot->value = ARENA_NEW(filler->arena, struct size_class);
        *class = (struct size_class){
            .size = *size, .bulk = footprint_bulk(size), .shape = shape_of(size), .order = filler->classes.len};
        *VEC_PUSH(filler->arena, &filler->classes) = class;
    }
    *VEC_PUSH(filler->arena, &class->pods) = pod;
    class->worth += (worth - class->worth) / (double)++class->left;
    footprint_shift(&filler->demand, size, 1);
}

static int compare_classes(const void *left, const void *right) {
    const struct size_class *a = *(struct size_class *const *)left, *b = *(struct size_class *const *)right;
    if (a->shape != b->shape) return a->shape < b->shape ? -1 : 1;
    if (a->bulk != b->bulk) return a->bulk > b->bulk ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

static const struct footprint nothing_left = {{INFINITY, INFINITY, INFINITY, INFINITY, INFINITY}};

static void refresh_leaf(const struct size_class *class) {
    struct footprint *least = class->shelf->least;
    size_t at = class->shelf->leaves + class->order;
    least[at] = class->left ? class->size : nothing_left;
    while ((at /= 2))
        DIMENSION_EACH (d) least[at].of[d] = MIN(least[2 * at].of[d], least[2 * at + 1].of[d]);
}

static void add_shelf(struct node_filler *filler, struct size_class **classes, size_t count) {
    struct shelf *shelf = *VEC_PUSH(filler->arena, &filler->shelves) = ARENA_NEW(filler->arena, struct shelf);
    *shelf = (struct shelf){.classes = classes, .leaves = 1};
    while (shelf->leaves < count) shelf->leaves *= 2;
    shelf->least = ARENA_ARRAY(filler->arena, struct footprint, 2 * shelf->leaves);
    for (size_t i = 0; i < 2 * shelf->leaves; i++) shelf->least[i] = nothing_left;
    for (size_t i = 0; i < count; i++) {
        classes[i]->shelf = shelf;
        classes[i]->order = i;
        refresh_leaf(classes[i]);
    }
}

void filler_start(struct node_filler *filler) {
    class_list *classes = &filler->classes;
    VEC_SORT(classes, compare_classes);
    for (size_t first = 0, end = 0; first < classes->len; first = end) {
        while (end < classes->len && classes->items[end]->shape == classes->items[first]->shape) end++;
        add_shelf(filler, classes->items + first, end - first);
    }
}

static void change_left(struct size_class *class, int change) {
    bool had_any = class->left > 0;
    class->left += (size_t)change;
    if (had_any != (class->left > 0)) refresh_leaf(class);
}

/* The largest or the smallest pod beneath entry `at` that fits. */
static struct size_class *find_fitting(const struct shelf *shelf, size_t at, const struct footprint *room,
                                       bool smallest) {
    if (!footprint_fits(&shelf->least[at], room)) return NULL;
    if (at >= shelf->leaves) return shelf->classes[at - shelf->leaves];
    struct size_class *found = find_fitting(shelf, 2 * at + smallest, room, smallest);
    return found ? found : find_fitting(shelf, 2 * at + !smallest, room, smallest);
}

static struct size_class *bulkiest_fitting(const struct node_filler *filler, const struct footprint *room) {
    struct size_class *best = NULL;
    VEC_EACH (shelf, &filler->shelves) {
        struct size_class *class = find_fitting(*shelf, 1, room, false);
        if (class && (!best || class->bulk > best->bulk)) best = class;
    }
    return best;
}

static const struct footprint boundless = {{1e30, 1e30, 1e30, 1e30, 1e30}};

const struct footprint *filler_demand(const struct node_filler *filler) { return &filler->demand; }

const struct footprint *filler_largest(const struct node_filler *filler) {
    const struct size_class *class = bulkiest_fitting(filler, &boundless);
    return class ? &class->size : NULL;
}

static void *take_from(struct node_filler *filler, struct size_class *class) {
    change_left(class, -1);
    footprint_shift(&filler->demand, &class->size, -1);
    return class->pods.items[class->taken++];
}

void *filler_take_largest(struct node_filler *filler) {
    return take_from(filler, bulkiest_fitting(filler, &boundless));
}

void *filler_take(struct node_filler *filler) {
    if (filler->planned_taken == filler->plan.len) return NULL;
    return take_from(filler, filler->plan.items[filler->planned_taken++]);
}

struct footprint filler_planned(const struct node_filler *filler) {
    struct footprint sum = {0};
    VEC_EACH (class, &filler->plan) footprint_shift(&sum, &(*class)->size, 1);
    return sum;
}

bool filler_repeat(struct node_filler *filler) {
    size_t held = 0;
    while (held < filler->plan.len && filler->plan.items[held]->left) change_left(filler->plan.items[held++], -1);
    for (size_t i = 0; i < held; i++) change_left(filler->plan.items[i], 1);
    if (held == filler->plan.len) filler->planned_taken = 0;
    return held && held == filler->plan.len;
}

size_t filler_effort(const struct node_filler *filler) { return filler->effort; }

/* The filling of one room. Apart from `room` and `free`, amounts are shares of the room. */
struct filling {
    struct footprint room, free;
    struct footprint scale; /* Turns an amount into a share. */
    struct footprint ideal; /* What the node would hold if pods could be cut, in the mix that is left. */
    struct footprint aim;
    double noise;
};

static struct filling filling_of(const struct node_filler *filler, const struct footprint *room) {
    struct filling filling = {.room = *room};
    double most = 1;
    DIMENSION_EACH (d) {
        filling.scale.of[d] = room->of[d] > 0 ? 1 / room->of[d] : 0;
        most = MAX(most, filler->demand.of[d] * filling.scale.of[d]);
    }
    DIMENSION_EACH (d) filling.ideal.of[d] = MAX(filler->demand.of[d], 0) * filling.scale.of[d] / most;
    return filling;
}

/* Among nodes of several shapes, it can pay for each to take more of what it is rich in. */
static void take_aim(struct filling *filling, bool fills_all) {
    filling->aim = filling->ideal;
    if (fills_all)
        RESOURCE_EACH (r) filling->aim.of[r] = sqrt(sqrt(sqrt(filling->ideal.of[r])));
}

/* The cosine between the pod and what is yet to fill, with a mild liking for large pods. */
static double appeal_of(struct node_filler *filler, const struct filling *filling, const struct footprint *wanted,
                        const struct size_class *class) {
    double along = 0, square = 0;
    DIMENSION_EACH (d) {
        double share = class->size.of[d] * filling->scale.of[d];
        along += share * wanted->of[d];
        square += share * share;
    }
    double length = sqrt(square), appeal = along / length * sqrt(sqrt(sqrt(length)));
    if (filling->noise == 0) return appeal;
    filler->dice = id_mix(filler->dice, 0);
    return appeal * (1 + filling->noise * (double)(filler->dice % PERCENT) / PERCENT);
}

static struct size_class *choose_next(struct node_filler *filler, const struct filling *filling) {
    static const double crowded = 0.7, slight = 0.01;
    struct footprint wanted, room = filling->free;
    DIMENSION_EACH (d) {
        double free = filling->free.of[d] * filling->scale.of[d];
        wanted.of[d] = MAX(filling->aim.of[d] - (1 - free), slight * free * filling->aim.of[d]);
    }
    /* Leaving room for two pods or three finds sets that the largest pod would rule out. */
    uint64_t parts = filling->noise > 0 ? 1 + (filler->dice = id_mix(filler->dice, 0)) % 3 : 1;
    room.of[DIMENSION_CPU] /= (double)parts;
    room.of[DIMENSION_MEMORY] /= (double)parts;
    struct size_class *best = NULL;
    double best_appeal = -1;
    int ends = filling->ideal.of[DIMENSION_PODS] > crowded ? 2 : 1;
    VEC_EACH (shelf, &filler->shelves) {
        for (int smallest = 0; smallest < ends; smallest++) {
            struct size_class *class = find_fitting(*shelf, 1, &room, smallest);
            double appeal = class ? appeal_of(filler, filling, &wanted, class) : -1;
            if (appeal <= best_appeal) continue;
            best = class;
            best_appeal = appeal;
        }
    }
    return best || parts == 1 ? best : bulkiest_fitting(filler, &filling->free);
}

/* Only the dimensions that are nearly scarce count for much. */
static double quality_of(const struct filling *filling) {
    double reached = 0, possible = 0;
    DIMENSION_EACH (d) {
        double ideal = filling->ideal.of[d], weight = ideal * ideal * ideal * ideal;
        reached += weight * MIN((filling->room.of[d] - filling->free.of[d]) * filling->scale.of[d], ideal);
        possible += weight * ideal;
    }
    return reached / possible;
}

static double run_trial(struct node_filler *filler, struct filling *filling, struct size_class *first) {
    filler->trial.len = 0;
    filling->free = filling->room;
    for (struct size_class *class = first; class; class = choose_next(filler, filling)) {
        *VEC_PUSH(filler->arena, &filler->trial) = class;
        change_left(class, -1);
        footprint_shift(&filling->free, &class->size, -1);
    }
    double worth = 0;
    VEC_EACH (class, &filler->trial) {
        change_left(*class, 1);
        worth += (*class)->worth;
    }
    filler->effort += filler->trial.len;
    return worth > 0 ? worth : quality_of(filling);
}

double filler_plan(struct node_filler *filler, const struct footprint *room) {
    static const double noise = 0.3;
    filler->plan.len = filler->planned_taken = 0;
    struct size_class *first = bulkiest_fitting(filler, room);
    if (!first) return 0;
    struct filling filling = filling_of(filler, room);
    /* Planning for the same room again gives the same plan. */
    filler->dice = id_mix(filler->variation, (uint64_t)filler->demand.of[DIMENSION_PODS]);
    double best = -1, enough = first->worth > 0 ? INFINITY : good_enough;
    for (size_t trials = 0, steps = 0; trials < MOST_TRIALS && steps < STEPS_PER_NODE && best < enough; trials++) {
        size_t aims = first->worth > 0 ? 2 : 1;
        take_aim(&filling, (aims > 1 ? trials : filler->variation) % 2);
        filling.noise = trials < aims ? 0 : noise;
        double quality = run_trial(filler, &filling, first);
        steps += filler->trial.len;
        if (quality <= best) continue;
        best = quality;
        class_list former = filler->plan;
        filler->plan = filler->trial;
        filler->trial = former;
    }
    return best;
}
