/* One line on standard error for each message, from any thread. Control characters are escaped. */
#pragma once
#include "base/error.h"

enum log_level { LOG_ERROR, LOG_WARNING, LOG_INFO, LOG_DEBUG };
/* PLAIN is for commands ("warning: ..."). TEXT and JSON add the time and the task's name. */
enum log_format { LOG_PLAIN, LOG_TEXT, LOG_JSON };

void log_configure(enum log_format format, enum log_level most_verbose);
bool log_enabled(enum log_level level);
void log_at(enum log_level level, const char *format, ...) PRINTF(2, 3);
#define log_error(...) log_at(LOG_ERROR, __VA_ARGS__)
#define log_warning(...) log_at(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_at(LOG_INFO, __VA_ARGS__)
#define log_debug(...) log_at(LOG_DEBUG, __VA_ARGS__)
