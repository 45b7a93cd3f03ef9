/* document.h - the web page as one HTML document, with its style and scripts inside it. */
#ifndef WIKISCHED_CLI_WEB_DOCUMENT_H
#define WIKISCHED_CLI_WEB_DOCUMENT_H

#include <jansson.h>
#include <stdbool.h>

/* False if the program was built without D3. */
bool document_is_available(void);

struct document {
    char *html;
    char *policy; /* its content security policy, which the HTML also holds */
};

/* `data` is for the scripts. With `live` they may also ask the server. The caller frees both. */
struct document document_create(const json_t *data, bool live);

/* 192 random bits in hexadecimal. The caller frees the result. */
char *random_token(void);

#endif
