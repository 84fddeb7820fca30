#include "cli/commands.h"

#include "json/writer.h"

static bool run(struct invocation *call, UNUSED struct error *err) {
    if (output_is_document(call->output))
        output_document(call->output, str_of(json_format(&call->arena, "{'version':%s}", VERSION)));
    else
        output_printf("kubectl-autoscale " VERSION "\n");
    return true;
}

const struct command version_command = {
    .name = "version",
    .summary = "Print this program's version",
    .examples = "# For a script\n$0 version -o json\n",
    .outputs = "json,yaml",
    .run = run,
};
