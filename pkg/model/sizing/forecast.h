/* The CPU that a container's busiest pod will need in the coming hour, for the strategy `follow`. All times are those
 * of the samples, and hours are counted from 1970 in UTC. Amounts are millicores. */
#pragma once
#include "model/sizing/histogram.h"
#include "model/sizing/series.h"

enum { HOURS_IN_DAY = 24 };

/* What is known of one hour of the day. */
struct forecast_hour {
    float usual_change;  /* Of the mean, from the hour before. */
    float mean, request; /* When it last came; NaN if that was not within a day. */
    int32_t days;        /* How often the change has been seen. */
};

struct forecast {
    int64_t last, spacing; /* The time of the last sample, or 0, and how long before it the previous one came. */
    double level;          /* The moving average. */
    double expected;       /* For the present hour; NaN until an hour has been seen. */
    double hour_sum, hour_minutes;
    int64_t request;         /* In force; 0 until the first decision. */
    struct histogram errors; /* By how much samples passed what was expected. */
    struct forecast_hour hours[HOURS_IN_DAY];

    /* Samples that wait for forecast_settle, since each pod's series comes by itself: the most in each minute. */
    struct pending_minute {
        int32_t minute, amount;
    } * pending;
    size_t pending_count;
};

struct forecast *forecast_new(void);
/* Ignores NULL. */
void forecast_free(struct forecast *forecast);
void forecast_note(struct forecast *forecast, const struct series *series);
/* Takes in what has been noted. `ceiling` is the use that hardly any sample passes. */
void forecast_settle(struct forecast *forecast, int64_t ceiling);
/* For the hour in which the next sample will fall; 0 if there is too little history. */
int64_t forecast_request(const struct forecast *forecast, int64_t ceiling);
