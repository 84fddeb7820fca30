/* `recommend --apply` and `--undo`: asking, writing the plans, and telling what was written. */
#include <stdio.h>

#include "base/log.h"
#include "cli/recommend/recommend.h"
#include "cli/targets.h"

/* The API server lets nobody change a Job's template. */
static bool is_writable(const struct subject *subject) {
    return subject_changes(subject) && !text_equal(subject->kind, "Job");
}

static size_t warn_before_writing(struct arena *arena, const struct study *study) {
    size_t count = 0;
    VEC_EACH (each, &study->subjects) {
        const struct subject *subject = *each;
        if (!subject_changes(subject)) continue;
        const char *name = recommend_subject_name(arena, subject);
        count += is_writable(subject);
        if (!is_writable(subject))
            log_warning("%s is left alone, since a Job cannot be changed; -o patch gives the change for its manifest",
                        name);
        else if (subject->plan->manager)
            log_warning(
                "%s is managed by %s, which may set its resources back; change them at their source, with -o patch",
                name, subject->plan->manager);
        if (subject->vpa && !text_equal(subject->vpa->update_mode, "Off"))
            log_warning("%s has a VPA in the mode %s, which sizes its pods too", name, subject->vpa->update_mode);
    }
    return count;
}

static bool ask(size_t count) {
    char answer[16] = "";
    fprintf(stderr, "Change %zu workload%s? Their pods will be replaced. [y/N] ", count, plural((int64_t)count));
    struct str word = str_trim(str_of(fgets(answer, sizeof answer, stdin)));
    return str_is_nocase(word, "y") || str_is_nocase(word, "yes");
}

static void report_written(struct invocation *call, const struct subject *subject) {
    const char *line = arena_printf(
        &call->arena, "%s %s%s",
        target_full_name(&call->arena, subject->workload->resource->api_version, subject->kind, subject->name),
        subject->plan->undo_note ? "patched" : "restored", invocation_dry_run_note(call));
    if (output_is_for_people(call->output))
        output_printf("%s\n", line);
    else
        log_info("%s", line);
}

bool recommend_write_plans(struct invocation *call, const struct study *study, bool confirmed, struct error *err) {
    size_t count = warn_before_writing(&call->arena, study);
    if (count && !confirmed && !ask(count)) return error_set(err, ERROR_FAILED, "cancelled; nothing was changed");
    /* All is written before any is reported, so that a closed pipe cannot cut the work short. */
    VEC(const struct subject *) written = {0};
    VEC_EACH (subject, &study->subjects) {
        if (!is_writable(*subject)) continue;
        if (plan_write(study, *subject, err)) {
            *VEC_PUSH(&call->arena, &written) = *subject;
            continue;
        }
        log_error("%s: %s", recommend_subject_name(&call->arena, *subject), err->message);
        call->status = EXIT_FAILED;
    }
    VEC_EACH (subject, &written) report_written(call, *subject);
    return true;
}
