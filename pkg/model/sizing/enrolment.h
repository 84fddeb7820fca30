/* What to do about the VPA that a workload gets from its namespace's label. */
#pragma once
#include "objects/vpa.h"

/* Marks our VPAs, with the choice that we last applied. */
#define ENROLLED_LABEL "kubectl-autoscale.dev/enrolled"

struct enrolment_facts {
    const char *of_namespace, *of_workload; /* NULL or "" without the label. */
    const char *applied;                    /* ENROLLED_LABEL of our VPA; NULL if we have none. */
    bool has_other_vpa;
};

enum enrolment_action { ENROLMENT_KEEP, ENROLMENT_CREATE, ENROLMENT_UPDATE, ENROLMENT_DELETE, ENROLMENT_MISTYPED };
struct enrolment {
    enum enrolment_action action;
    const char *choice;      /* In lower case; for ENROLMENT_MISTYPED, as it was written. */
    const char *update_mode; /* The VPA's word for it. */
};
/* A mode that someone has set on our VPA by hand stands until the labels change. */
struct enrolment enrolment_decide(const struct enrolment_facts *facts);
