#include "vertical/report/file.h"

#include "usage/csv.h"

struct row_matcher {
    struct report *report;
    const struct report_file *file;
};

static bool find_by_name_alone(const struct report *report, const char *namespace, const char *name,
                               struct workload_usage **found, struct error *err) {
    VEC_EACH (each, &report->query.workloads) {
        if (!text_equal((*each)->name, name) || !text_equal((*each)->namespace, namespace)) continue;
        if (*found)
            return error_set(err, ERROR_INVALID, "both a %s and a %s are named %s; write the workload as TYPE/NAME",
                             (*found)->kind, (*each)->kind, name);
        *found = *each;
    }
    return true;
}

static bool find_workload(void *context, const char *namespace, const char *kind, const char *name,
                          struct workload_usage **found, struct error *err) {
    const struct row_matcher *matcher = context;
    struct report *report = matcher->report;
    *found = NULL;
    if (report->keeps_manifests && !*kind) return find_by_name_alone(report, namespace, name, found, err);
    struct workload_report *workload = report_find(report, namespace, kind, name);
    if (!workload && !report->keeps_manifests && matcher->file->wants(matcher->file->context, namespace, kind, name))
        workload = report_add(report, namespace, kind, name);
    if (workload) *found = &workload->usage;
    return true;
}

bool report_advise_from_file(struct report *report, const struct report_file *file, struct error *err) {
    report->query.file = &(struct usage_file){.path = file->path,
                                              .namespace = file->namespace,
                                              .find = find_workload,
                                              .context = &(struct row_matcher){.report = report, .file = file}};
    bool ok = report_advise(report, &usage_sources[USAGE_CSV], err);
    report->query.file = NULL;
    return ok;
}
