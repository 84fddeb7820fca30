/* Pods that fit a node by our check, and that the scheduler keeps refusing. The scheduler knows rules that we do not,
 * so it is believed. We cannot tell whether a new node would do better, so one is bought as a trial, and another only
 * if the last took such a pod, or after an hour. */
#pragma once
#include "model/packing/pod_batches.h"

/* Takes the pods that have been refused for long enough out of the list, and returns those for which there is hope. */
batch_list refusals_take(struct planner *planner, batch_list *pending);
/* Keeps the timer of a batch running. It is for those of which a pod was just placed on a real node. */
void refusals_note_fit(struct planner *planner, const struct pending_batch *batch);
/* Decides about the pods that refusals_take returned, once the groups have grown for all others. */
void refusals_plan(struct planner *planner, const batch_list *refused);
