#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/output.h"

enum { FIRST_DELAY = 400, REDRAW_INTERVAL = 100, BAR_WIDTH = 24 };

static int64_t next_draw;
static bool on_screen;

void progress_show(const char *activity, int64_t done, int64_t total) {
    int64_t now = clock_now();
    if (!next_draw) next_draw = output_is_lively(STDERR_FILENO) ? now + FIRST_DELAY : TIME_NEVER;
    if (now < next_draw) return;
    next_draw = now + REDRAW_INTERVAL;
    struct buf line = {0};
    buf_add_printable(&line, str_of(activity));
    if (total > 0) {
        buf_add_char(&line, ' ');
        for (int64_t i = 0; i < BAR_WIDTH; i++) buf_add_text(&line, i < done * BAR_WIDTH / total ? "█" : "░");
        buf_printf(&line, " %ld%%", MIN(done, total) * 100 / total);
    } else {
        buf_printf(&line, ": %ld", done);
    }
    fprintf(stderr, "\033[K%s\r", buf_text(&line));
    buf_release(&line);
    on_screen = true;
}

void progress_clear(void) {
    if (on_screen) fputs("\033[K", stderr);
    on_screen = false;
}
