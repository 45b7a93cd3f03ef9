/* A batch script, and then a line of options. They give either a request or an error. */
#include "cli/common/time_parse.h"
#include "cli/sbatch/sbatch.h"
#include "inputs.h"

static void require_printable(const json_t *text)
{
    char *printable = printable_copy(json_string_value(text));
    if (!*printable || strcmp(printable, json_string_value(text)) != 0)
        abort();
    free(printable);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xstrndup((const char *)data, size), *rest = text;
    spoil_long_ranges(text, 3);
    struct sbatch_input input = {.now = 1800000000};
    input.script = next_section(&rest);
    input.option_line = next_section(&rest);
    json_t *read = sbatch_read(&input), *error = json_object_get(read, "error"), *value;
    json_t *request = json_object_get(read, "request");
    if (!error == !json_is_object(request))
        abort();
    if (error)
        require_printable(error);
    size_t index;
    json_array_foreach(json_object_get(read, "warnings"), index, value) require_printable(value);
    json_decref(read);

    const char *typed = next_section(&rest);
    int64_t number;
    if ((parse_sbatch_duration(typed, &number) && number < 0) ||
        (parse_megabytes(typed, &number) && number < 0))
        abort();
    (void)parse_time(typed, input.now, &number);
    free(text);
    return 0;
}
