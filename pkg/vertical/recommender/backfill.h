/* History read from Prometheus, under --storage=prometheus. */
#pragma once
#include "prometheus/client.h"
#include "vertical/recommender/survey.h"

/* Reads the past of the served VPAs whose history is not loaded yet. After a failure none of it is kept. */
void backfill_load(struct survey *survey, struct prometheus *prometheus);
