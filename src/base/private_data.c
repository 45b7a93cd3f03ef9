#include <wikisched/base/private_data.h>

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/alloc.h>
#include <wikisched/base/text.h>

/* The length of `word` if `text` starts with it and goes on with a digit; otherwise 0. */
static size_t leads_to_id(const char *text, const char *word)
{
    size_t length = strlen(word);
    return strncmp(text, word, length) == 0 && isdigit((unsigned char)text[length]) ? length : 0;
}

char *mask_job_ids(const char *sentence, bool (*may_name)(void *context, const char *id),
                   void *context)
{
    struct text out = {0};
    for (bool in_list = false; *sentence;) {
        size_t lead = in_list ? leads_to_id(sentence, ", ") + leads_to_id(sentence, " and ") : 0;
        if (!lead) {
            in_list = leads_to_id(sentence, "jobs ") > 0;
            lead = leads_to_id(sentence, in_list ? "jobs " : "job ");
        }
        text_add_bytes(&out, sentence, lead ? lead : 1);
        sentence += lead ? lead : 1;
        if (!lead)
            continue;
        char *id = xstrndup(sentence, strspn(sentence, "0123456789_"));
        text_add(&out, may_name && may_name(context, id) ? id : PRIVATE_NAME);
        sentence += strlen(id);
        free(id);
    }
    return text_take(&out);
}

char *mask_reservation(const char *sentence, const char *name)
{
    struct text out = {0};
    char *mention = xasprintf("reservation %s", name);
    for (const char *found; (found = strstr(sentence, mention));) {
        const char *end = found + strlen(mention);
        bool is_whole_name = strchr(" ,;:", *end) != NULL;
        text_add_bytes(&out, sentence, (size_t)(found - sentence));
        text_add(&out, is_whole_name ? "reservation " PRIVATE_NAME : mention);
        sentence = end;
    }
    text_add(&out, sentence);
    free(mention);
    return text_take(&out);
}
