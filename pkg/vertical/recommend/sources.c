#include "vertical/recommend/sources.h"

static size_t count_with(const struct study *study, enum source source) {
    size_t count = 0;
    VEC_EACH (subject, &study->subjects) count += (*subject)->source == source;
    return count;
}

static bool read_source(struct study *study, const struct source_choice *choice, enum source source,
                        struct error *err) {
    if (source == SOURCE_CHECKPOINTS) return study_read_checkpoints(study, err);
    if (source == SOURCE_METRICS) return study_read_metrics(study, choice->sample, err);
    return choice->prometheus ? study_read_prometheus(study, choice->prometheus, err)
                              : study_find_prometheus(study, err);
}

bool study_read_usage(struct study *study, const struct source_choice *choice, struct error *err) {
    for (enum source source = SOURCE_PROMETHEUS; source <= SOURCE_METRICS; source++) {
        size_t waiting = count_with(study, SOURCE_NONE);
        if (!waiting || (choice->only && choice->only != source) || read_source(study, choice, source, err)) continue;
        study_forget(study, source);
        if (choice->only || (source == SOURCE_PROMETHEUS && choice->prometheus)) return false;
        if (source == SOURCE_METRICS && waiting == study->subjects.len) {
            error_prefix(err, "there is no history in Prometheus or checkpoints, and no live usage");
            return error_hint(err, "give --prometheus URL or -f usage.csv");
        }
        if (err->kind != ERROR_NOT_FOUND)
            study_warn(study, "going on without %s: %s", source_name(source), err->message);
    }
    return true;
}
