#include "commands.h"

#include "json/writer.h"

static bool run(struct invocation *call, UNUSED struct error *err) {
    if (call->output != OUTPUT_TABLE) {
        output_document(call->output, str_of(json_format(&call->arena, "{'version':%s}", VERSION)));
        return true;
    }
    struct buf line = {0};
    buf_add_text(&line, "kubectl-autoscale " VERSION "\n");
    output_write(&line);
    buf_release(&line);
    return true;
}

const struct command version_command = {
    .name = "version",
    .summary = "Print this program's version",
    .examples = "# For a script\n$0 version -o json\n",
    .outputs = "json,yaml",
    .run = run,
};
