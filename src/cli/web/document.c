#include "cli/web/document.h"

#include <openssl/rand.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/alloc.h>
#include <wikisched/base/text.h>

#include "cli/common/errors.h"

/* make gathers these files in its own folder. They are part of the program, so that a login node
 * needs no other file. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection");        \
    extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT(*-parentheses) */

EMBED(embedded_d3, "src/cli/web/embedded/d3.js");
EMBED(embedded_script, "src/cli/web/embedded/page.js");
EMBED(embedded_style, "src/cli/web/embedded/page.css");

#define ICON                                                                                       \
    "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16' "            \
    "fill='%230f766e'%3E%3Cpath d='M1 2h9v3H1zM4 6.5h11v3H4zM1 11h6v3H1z'/%3E%3C/svg%3E"

bool document_is_available(void)
{
    return embedded_d3[0] != '\0';
}

char *random_token(void)
{
    unsigned char bytes[24];
    if (RAND_bytes(bytes, sizeof bytes) != 1)
        fail("the system gives no random numbers");
    struct text token = {0};
    for (size_t i = 0; i < sizeof bytes; i++)
        text_addf(&token, "%02x", bytes[i]);
    return text_take(&token);
}

/* JSON has a "<" only inside strings. Without one, a user's text cannot end the element. */
static void add_data(struct text *html, const json_t *data)
{
    char *json = json_dumps(data, JSON_COMPACT | JSON_REAL_PRECISION(12)), *rest = json;
    text_add(html, "<script type=\"application/json\" id=\"data\">");
    while (rest) {
        text_add(html, strsep(&rest, "<"));
        text_add(html, rest ? "\\u003c" : "</script>\n");
    }
    free(json);
}

static void add_element(struct text *html, const char *tag, const char *nonce, const char *content)
{
    text_addf(html, "<%s nonce=\"%s\">\n", tag, nonce);
    text_add(html, content);
    text_addf(html, "</%s>\n", tag);
}

struct document document_create(const json_t *data, bool live)
{
    char *nonce = random_token();
    /* With no trusted types, the browser itself refuses to make HTML out of any string. */
    char *policy = xasprintf("default-src 'none'; script-src 'nonce-%s'; style-src 'nonce-%s'; "
                             "img-src data:; connect-src %s; base-uri 'none'; form-action 'none'; "
                             "require-trusted-types-for 'script'; trusted-types 'none'",
                             nonce, nonce, live ? "'self'" : "'none'");
    struct text html = {0};
    text_addf(&html,
              "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
              "<meta http-equiv=\"Content-Security-Policy\" content=\"%s\">\n"
              "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
              "<meta name=\"color-scheme\" content=\"light dark\">\n"
              "<title>wikisched</title>\n<link rel=\"icon\" href=\"%s\">\n",
              policy, ICON);
    add_element(&html, "style", nonce, embedded_style);
    text_add(&html, "</head>\n<body>\n<noscript>This page needs JavaScript. In a terminal, "
                    "wikiquery gives the same answers.</noscript>\n");
    add_data(&html, data);
    add_element(&html, "script", nonce, embedded_d3);
    add_element(&html, "script", nonce, embedded_script);
    text_add(&html, "</body>\n</html>\n");
    free(nonce);
    return (struct document){text_take(&html), policy};
}
