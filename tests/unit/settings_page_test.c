/* docs/settings.md is made from the table of settings. */
#include "expect.h"

#include <stdio.h>

#include "base/file.h"
#include "settings/settings.h"

#define PAGE "docs/settings.md"
#define FRESH_PAGE "build/settings.md"

static void add_row(struct buf *page, const struct setting *setting) {
    static const struct {
        unsigned trait;
        const char *words;
    } notes[] = {{FLAG_ONLY, "flag only"},       {START_ONLY, "read at start"}, {NO_EFFECT, "no effect"},
                 {FOR_RECOMMEND, "`recommend`"}, {FOR_SCALE, "`scale`"},        {FOR_STATUS, "`status`"}};
    struct buf traits = {0};
    for (size_t i = 0; i < COUNT(notes); i++) {
        if (!(setting->traits & notes[i].trait)) continue;
        buf_separate(&traits, ", ");
        buf_add_text(&traits, notes[i].words);
    }
    const char *quote = *setting->fallback ? "`" : "";
    buf_printf(page, "| `%s` | %s%s%s | ", setting->name, quote, setting->fallback, quote);
    setting_describe_range(setting, page);
    buf_printf(page, " | %s | %s |\n", setting->help, buf_text(&traits));
    buf_release(&traits);
}

static void make_page(struct buf *page) {
    buf_add_text(
        page,
        "# Settings\n\n"
        "Each is a flag of `run` and `install` and, unless it is a flag only, a key of the controller's\n"
        "[ConfigMap](operating.md#reconfiguring). A command named under Notes takes it as a flag too. A setting that\n"
        "the VPA recommender, Knative or Cluster Autoscaler has keeps its name. A value may be up to 256 KiB.\n");
    const char *section = "";
    for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT; setting++) {
        if (!text_equal(section, setting->section))
            buf_printf(page, "\n## %s\n\n| Setting | Default | Value | Meaning | Notes |\n|---|---|---|---|---|\n",
                       setting->section);
        section = setting->section;
        add_row(page, setting);
    }
}

TEST(the_page_matches_the_table) {
    struct arena arena = {0};
    struct buf page = {0};
    struct str committed = {0};
    struct error err;
    make_page(&page);
    bool current = file_read(&arena, PAGE, MIB, &committed, &err) && str_equal(committed, buf_str(&page));
    FILE *fresh = fopen(FRESH_PAGE, "w");
    assert_true(fresh && fputs(page.ptr, fresh) >= 0 && fclose(fresh) == 0);
    buf_release(&page);
    arena_release(&arena);
    if (!current) fail_msg(PAGE " is out of date; run: cp " FRESH_PAGE " " PAGE);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_page_matches_the_table)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
