#include "unit/config/support.h"

#include <stdlib.h>
#include <string.h>

#include <wikisched/base/text_file.h>

static const struct config *hold(struct config *config)
{
    static struct config *held;
    config_destroy(held);
    return held = config;
}

const struct config *parse(const char *text)
{
    return hold(config_parse("test.conf", text));
}

const struct config *load(const char *path)
{
    return hold(config_load(path));
}

const struct config *parse_clean(const char *text)
{
    const struct config *config = parse(text);
    if (config->diagnostic_count > 0)
        cr_assert_fail("%s, in:\n%s", config->diagnostics[0].text, text);
    return config;
}

static void expect(const struct config *config, bool is_error, uint32_t line, const char *words)
{
    struct text all = {0};
    bool found = false;
    for (uint32_t i = 0; i < config->diagnostic_count; i++) {
        const struct config_diagnostic *diagnostic = &config->diagnostics[i];
        found |= diagnostic->is_error == is_error && diagnostic->line == line &&
                 strstr(diagnostic->message, words);
        text_addf(&all, "\n%s", diagnostic->text);
    }
    cr_expect(found, "no '%s' on line %u among:%s", words, line, all.data ? all.data : " none");
    free(all.data);
}

void expect_warning(const struct config *config, uint32_t line, const char *words)
{
    cr_expect_eq(config->error_count, 0);
    expect(config, false, line, words);
}

void expect_error(const struct config *config, uint32_t line, const char *words)
{
    expect(config, true, line, words);
}

const struct credential_policy *user(const struct config *config, const char *name)
{
    return policy_credential(&config->policy, CRED_USER, name);
}

const struct config_value *value_of(const struct config *config, const char *name)
{
    for (uint32_t i = 0; i < config->value_count; i++)
        if (strcmp(config->values[i].name, name) == 0)
            return &config->values[i];
    cr_assert_fail("%s is not listed", name);
    abort();
}

char *read_whole(const char *path)
{
    char *text = text_file_read(path, CONFIG_MOST_BYTES);
    cr_assert(text, "cannot read %s", path);
    return text;
}
