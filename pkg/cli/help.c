#include "cli/help.h"

#include "base/program.h"

enum { LINE_WIDTH = 100, HELP_COLUMN = 34 };

void help_print_overview(const struct command *const *commands) {
    const char *name = program_name();
    struct buf out = {0};
    buf_printf(&out, "Right-size and scale Kubernetes workloads and nodes.\n\nUsage:\n  %s COMMAND [flags]\n", name);
    buf_add_text(&out, "\nCommands:\n");
    for (; *commands; commands++) buf_printf(&out, "  %-12s %s\n", (*commands)->name, (*commands)->summary);
    buf_printf(&out, "\nStart with `%s recommend`, which needs nothing installed in the cluster.\n", name);
    buf_printf(&out, "`%s COMMAND --help` shows a command's flags and examples.\n", name);
    buf_add_text(&out, "Exit status: 0 done, 1 failed, 2 wrong usage, 3 a --check found something.\n");
    output_finish(&out);
}

/* Adds words from HELP_COLUMN on, after a line that is `column` characters long so far. */
static void add_wrapped(struct buf *out, size_t column, struct str text) {
    if (column >= HELP_COLUMN - 1) column = LINE_WIDTH;
    for (struct str word; str_next(&text, ' ', &word);) {
        if (column + 1 + word.len > LINE_WIDTH) {
            buf_add_char(out, '\n');
            column = 0;
        }
        size_t gap = column < HELP_COLUMN ? HELP_COLUMN - column : 1;
        buf_printf(out, "%*s%.*s", (int)gap, "", STR_ARG(word));
        column += gap + word.len;
    }
    buf_add_char(out, '\n');
}

static void add_flag(struct buf *out, const struct command *command, const struct flag *flag) {
    size_t start = out->len;
    buf_add_text(out, flag->letter ? short_printf("  -%c, ", flag->letter).text : "      ");
    buf_printf(out, "--%s", flag->name);
    if (flag->type != FLAG_BOOL) buf_printf(out, flag->bare ? "[=%s]" : " %s", text_or(flag->value_name, "VALUE"));

    struct buf help = {0};
    buf_add_text(&help, flag->help);
    const char *choices = flag->complete == COMPLETE_OUTPUTS ? command->outputs : flag->choices;
    if (choices) buf_printf(&help, " [%s]", choices);
    if (!text_empty(flag->fallback) && !text_equal(flag->fallback, "false"))
        buf_printf(&help, " (default %s)", flag->fallback);
    add_wrapped(out, out->len - start, buf_str(&help));
    buf_release(&help);
}

/* Indents each line, puts the prefix before it, and spells out $0. */
static void add_block(struct buf *out, const char *title, const char *prefix, const char *lines) {
    if (text_empty(lines)) return;
    buf_printf(out, "\n%s:\n", title);
    for (struct str rest = str_trim(str_of(lines)), line; str_next(&rest, '\n', &line);) {
        if (line.len) buf_printf(out, "  %s", prefix);
        for (const char *at; (at = memmem(line.ptr, line.len, "$0", 2));) {
            size_t before = (size_t)(at - line.ptr);
            buf_printf(out, "%.*s%s", (int)before, line.ptr, program_name());
            line = (struct str){at + 2, line.len - before - 2};
        }
        buf_printf(out, "%.*s\n", STR_ARG(line));
    }
}

void help_print_command(const struct command *command) {
    struct arena arena = {0};
    struct buf out = {0};
    buf_printf(&out, "%.*s\n", STR_ARG(str_trim(str_of(text_or(command->about, command->summary)))));
    add_block(&out, "Usage", arena_printf(&arena, "%s ", program_name()), text_or(command->usage, command->name));
    add_block(&out, "Examples", "", command->examples);

    offered_flags offered = command_flags(command, &arena);
    const char *section = "";
    VEC_EACH (entry, &offered) {
        if (entry->setting && entry->setting->traits & NO_EFFECT) continue;
        if (!text_equal(section, entry->section)) buf_printf(&out, "\n%s:\n", entry->section);
        section = entry->section;
        add_flag(&out, command, &entry->flag);
    }
    output_finish(&out);
    arena_release(&arena);
}
