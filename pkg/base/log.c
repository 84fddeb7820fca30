#include "base/log.h"

#include <stdatomic.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/task.h"
#include "base/timestamp.h"
#include "base/utf8.h"

static _Atomic enum log_format line_format = LOG_PLAIN;
static _Atomic enum log_level threshold = LOG_INFO;

void log_configure(enum log_format format, enum log_level most_verbose) {
    line_format = format;
    threshold = most_verbose;
}

bool log_enabled(enum log_level level) { return level <= threshold; }

static void emit(enum log_level level, struct str message) {
    static const char *const names[] = {"error", "warning", "info", "debug"};
    struct buf line = {0};
    enum log_format format = line_format;
    if (format == LOG_JSON) {
        buf_printf(&line, "{\"time\":\"%s\",\"level\":\"%s\",\"component\":\"%s\",\"message\":",
                   timestamp_text(clock_wall()).text, names[level], task_name());
        buf_add_quoted(&line, message);
        buf_add_char(&line, '}');
    } else {
        if (format == LOG_TEXT)
            buf_printf(&line, "%s %s %s: ", timestamp_text(clock_wall()).text, names[level], task_name());
        else if (level != LOG_INFO)
            buf_printf(&line, "%s: ", names[level]);
        buf_add_printable(&line, message);
    }
    buf_add_char(&line, '\n');
    fwrite(line.ptr, 1, line.len, stderr);
    buf_release(&line);
}

void log_at(enum log_level level, const char *format, ...) {
    if (!log_enabled(level)) return;
    struct buf message = {0};
    BUF_ADD_FORMATTED(&message, format);
    emit(level, buf_str(&message));
    buf_release(&message);
}
