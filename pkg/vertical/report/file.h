/* Ties the rows of a usage file to a report's workloads. */
#pragma once
#include "vertical/report/report.h"

struct report_file {
    const char *path;
    const char *namespace; /* For rows that name none. */
    /* Unless the report keeps manifests, the rows make the workloads, and this tells whether one is wanted. Its kind
     * may be "". */
    bool (*wants)(void *context, const char *namespace, const char *kind, const char *name);
    void *context;
};

/* report_advise, with the file as the source. */
bool report_advise_from_file(struct report *report, const struct report_file *file, struct error *err);
