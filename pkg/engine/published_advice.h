/* The recommender's latest advice, for the other engines of this process. A VPA's status has no room for the evidence,
 * and a dry run writes none. Each edition is immutable, so neither side waits for the other. Safe from any thread. */
#pragma once
#include "model/sizing/evidence.h"
#include "objects/vpa.h"

struct task;

struct container_advice {
    struct recommendation recommendation;
    struct usage_evidence evidence;
    int64_t kill_level; /* Of the worst recent OOM kill, or 0. */
    bool thin;
    bool is_in_force; /* No rival recommender writes the VPA's status. */
    struct container_advice *next;
};

struct published_advice;
struct published_advice *published_advice_begin(void);
/* It copies what it needs. */
void published_advice_add(struct published_advice *edition, const struct vpa *vpa, struct container_advice advice);
/* Takes over the edition, and puts it in place of the last. */
void published_advice_commit(struct published_advice *edition);
void published_advice_withdraw(void);

/* The one task to wake at each new edition, or NULL. */
void published_advice_notify(struct task *task);
/* The latest edition, to be released; NULL if there is none. */
struct published_advice *published_advice_acquire(void);
/* Ignores NULL. */
void published_advice_release(struct published_advice *edition);
/* The first of a VPA's containers. NULL if it has no advice, or the edition is NULL. */
const struct container_advice *published_advice_find(const struct published_advice *edition, const struct vpa *vpa);
