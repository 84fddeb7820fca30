#include "vertical/report/file.h"

#include "usage/csv.h"

struct row_matcher {
    struct report *report;
    const struct report_file *file;
};

/* The name may begin with a custom kind and a slash, which the file's reader does not know for a type. */
static bool find_by_name_alone(const struct report *report, const char *namespace, const char *name,
                               struct workload_usage **found, struct error *err) {
    struct str kind, bare;
    bool has_kind = str_cut(str_of(name), '/', &kind, &bare);
    for (struct workload_report *each = report_find(report, namespace, REPORT_ANY_KIND, has_kind ? bare.ptr : name);
         each; each = each->namesake) {
        if (has_kind && !str_is_nocase(kind, each->usage.kind)) continue;
        if (*found)
            return error_set(err, ERROR_INVALID, "both a %s and a %s are named %s; write the workload as TYPE/NAME",
                             each->usage.kind, (*found)->kind, name);
        *found = &each->usage;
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
