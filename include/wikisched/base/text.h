/* text.h - building, cleaning and reading the short texts that people see and type. */
#ifndef WIKISCHED_BASE_TEXT_H
#define WIKISCHED_BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A growing string. A zeroed one is empty; free `data` or call text_take. */
struct text {
    char *data;
    size_t length, capacity;
};

void text_add(struct text *text, const char *string);
void text_add_bytes(struct text *text, const char *bytes, size_t length);
__attribute__((format(printf, 2, 3))) void text_addf(struct text *text, const char *format, ...);
__attribute__((format(printf, 2, 0))) void text_vaddf(struct text *text, const char *format,
                                                      va_list arguments);
/* Adds untrusted text as valid UTF-8 with no control characters: other bytes become \xHH. */
void text_add_printable(struct text *text, const char *untrusted);
/* The same for a formatted message, of which it takes the first 2 KB. */
__attribute__((format(printf, 2, 0))) void text_add_message(struct text *text, const char *format,
                                                            va_list arguments);
/* As text_add_printable, and safe in XML content and attributes. */
void text_add_xml(struct text *text, const char *untrusted);
/* The string, never NULL, which the caller frees. Leaves `text` empty. */
char *text_take(struct text *text);

/* As text_add_printable, into a string that the caller frees. */
char *printable_copy(const char *untrusted);

/* Cuts the white space off both ends, in place. */
char *trimmed(char *string);

/* Returned by value, so that a call can stand in an argument list. */
struct short_text {
    char text[32];
};

/* [D:]HH:MM:SS with one digit for 1 to 9 hours, as Maui prints it; negative values get a sign. */
struct short_text duration_text(int64_t seconds);

/* Whether `item` is one of the comma-separated items of `list`. */
bool list_contains(const char *list, const char *item);

/* The candidate that `word` most likely misspells, ignoring case; NULL if none is close. */
const char *closest_word(const char *word, const char *const *candidates, size_t count);

#endif
