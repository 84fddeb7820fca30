#include "fixtures.h"

#include <stdio.h>
#include <unistd.h>

#include "vertical/report/file.h"

#define NOW (20000 * TIME_DAY)

static bool wants_all(UNUSED void *context, UNUSED const char *namespace, UNUSED const char *kind,
                      UNUSED const char *name) {
    return true;
}

TEST(a_cron_job_counts_for_the_time_that_it_runs) {
    char path[] = "/tmp/usage-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    fputs("time,workload,container,cpu,memory\n", file);
    /* Ten minutes of every hour, in readings five minutes apart. */
    for (int64_t start = NOW - 2 * TIME_DAY; start < NOW; start += TIME_HOUR)
        for (int64_t time = start; time < start + 10 * TIME_MINUTE; time += 5 * TIME_MINUTE)
            fprintf(file, "%ld,cronjob/report,app,100m,100Mi\n", time / TIME_SECOND);
    fclose(file);
    struct report report = {.query = {.settings = fixture_settings(""), .now = NOW}};
    report_open(&report);
    struct error err;
    bool is_read = report_advise_from_file(
        &report, &(struct report_file){.path = path, .namespace = "shop", .wants = wants_all}, &err);
    unlink(path);
    assert_true(is_read);
    struct workload_report *job = report_find(&report, "shop", "CronJob", "report");
    report_find_container(job, "app")->growth[RESOURCE_CPU] = -601;
    struct request_totals totals = {0};
    report_add_totals(job, &totals);
    assert_int_equal(totals.freed[RESOURCE_CPU], 100);
    report_close(&report);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_cron_job_counts_for_the_time_that_it_runs)};
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
