/* Any PRIORITYF is either set aside with a warning or gives finite weights. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/config/config.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *formula = xstrndup((const char *)data, size);
    formula[strcspn(formula, "'#\r\n")] = '\0';
    char *text =
        xasprintf("NODEALLOCATIONPOLICY PRIORITY\nNODECFG[DEFAULT] PRIORITYF='%s'", formula);
    struct config *config = config_parse("fuzz", text);

    const struct node_formula *read = config->policy.default_node.formula;
    if (config->error_count > 0 || (!read && config->diagnostic_count == 0))
        abort();
    for (int term = 0; read && term < NODE_TERMS; term++)
        if (!isfinite(read->weights[term]))
            abort();
    for (uint32_t i = 0; read && i < read->feature_count; i++)
        if (!isfinite(read->features[i].weight) || !*read->features[i].feature)
            abort();

    config_destroy(config);
    free(text);
    free(formula);
    return 0;
}
