/* How our HPA states a policy's percentage. A percentage of requests that are being resized would move with them, so
 * the HPA then states the amount that it comes to at the template's size, which no resize can move. */
#pragma once
#include "base/common.h"

enum threshold_form { THRESHOLD_ABSENT, THRESHOLD_PERCENT, THRESHOLD_PINNED };

/* Of one resource. */
struct threshold_facts {
    int64_t percent;
    int64_t template_request;    /* of all its containers; 0 unless each has one */
    enum threshold_form present; /* in the HPA */
    bool sized_in_place;         /* the resize engine serves a VPA for it */
    bool has_pods;
    bool pods_differ;     /* some pod's request, asked for or in force, is not the template's */
    bool pods_have_extra; /* some pod has a container that the template lacks, which a percentage counts too */
};

/* The average value to state, or 0 for the percentage. The form changes only while both mean the same. */
int64_t threshold_pinned_amount(const struct threshold_facts *facts);
