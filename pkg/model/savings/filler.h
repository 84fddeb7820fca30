/* Chooses, from many pods, a set that fills one node well in every dimension at once. It knows sizes alone. */
#pragma once
#include "objects/resource_list.h"

enum dimension { DIMENSION_CPU, DIMENSION_MEMORY, DIMENSION_PODS, DIMENSION_GPUS, DIMENSION_STORAGE, DIMENSION_COUNT };
#define DIMENSION_EACH(d) for (enum dimension d = DIMENSION_CPU; (d) < DIMENSION_COUNT; (d)++)

/* What pods take, or what a node has free. The amounts are whole numbers, so sums are exact. */
struct footprint {
    double of[DIMENSION_COUNT];
};
struct footprint footprint_of(const struct resource_list *amounts, int64_t pods);
/* Whether a footprint holds all that the list asks for. */
bool footprint_covers(const struct resource_list *amounts);
/* One number by which to order sizes. */
double footprint_bulk(const struct footprint *footprint);

static inline void footprint_shift(struct footprint *sum, const struct footprint *more, double times) {
    DIMENSION_EACH (d) sum->of[d] += more->of[d] * times;
}
static inline bool footprint_fits(const struct footprint *size, const struct footprint *room) {
    DIMENSION_EACH (d)
        if (size->of[d] > room->of[d] && size->of[d] > 0) return false;
    return true;
}

struct node_filler;
/* Each `variation` leads to other choices, and always to the same ones. */
struct node_filler *filler_new(struct arena *arena, uint64_t variation);
/* Add every pod, and then call filler_start. Pods of one size are taken in the order in which they came. Either all
 * have a worth above 0, or none has. */
void filler_add(struct node_filler *filler, const struct footprint *size, double worth, void *pod);
void filler_start(struct node_filler *filler);

/* The sum of the pods that are left. */
const struct footprint *filler_demand(const struct node_filler *filler);
/* The size of the bulkiest pod that is left, or NULL if none is. */
const struct footprint *filler_largest(const struct node_filler *filler);
void *filler_take_largest(struct node_filler *filler);

/* Plans a set for this room, which begins with the bulkiest pod that fits. Returns how near it comes to the best that
 * the mix of the remaining pods allows: 1 at best, and 0 if nothing fits. Where pods have a worth, it
 * seeks and returns the highest sum of that instead. */
double filler_plan(struct node_filler *filler, const struct footprint *room);
struct footprint filler_planned(const struct node_filler *filler);
/* Makes the last plan stand again, if enough such pods are left. */
bool filler_repeat(struct node_filler *filler);
/* How many choices it has weighed, as a measure of work that is the same on every machine. */
size_t filler_effort(const struct node_filler *filler);
/* Takes the next pod of the last plan, or gives NULL. */
void *filler_take(struct node_filler *filler);
