/* support.h - what the tests of the configuration share. */
#ifndef TEST_CONFIG_SUPPORT_H
#define TEST_CONFIG_SUPPORT_H

#include <criterion/criterion.h>

#include <wikisched/config/config.h>

/* The config that either returns lasts until the next call. */
const struct config *parse(const char *text);
const struct config *load(const char *path);

/* As parse, for a text that must draw no finding at all. */
const struct config *parse_clean(const char *text);

/* Asserts that a diagnostic of this kind, on this line, has `words` in it. */
void expect_warning(const struct config *config, uint32_t line, const char *words);
void expect_error(const struct config *config, uint32_t line, const char *words);

const struct credential_policy *user(const struct config *config, const char *name);
const struct config_value *value_of(const struct config *config, const char *name);

/* The caller frees the result. */
char *read_whole(const char *path);

#endif
