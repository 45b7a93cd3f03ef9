/* errors.h - warnings, errors and the exit status. */
#ifndef WIKISCHED_CLI_COMMON_ERRORS_H
#define WIKISCHED_CLI_COMMON_ERRORS_H

enum exit_status {
    EXIT_DONE,
    EXIT_FAILED,
    EXIT_USAGE,
};

/* How the user named what is running, such as "wikiquery job". `command` may be NULL. */
void set_program_title(const char *program, const char *command);
const char *program_title(void);

_Noreturn void leave(enum exit_status status);

/* These print one line on standard error: the command's name, and the text made printable. */
__attribute__((format(printf, 1, 2))) void print_error(const char *format, ...);
__attribute__((format(printf, 1, 2))) void report_failure(const char *format, ...);
__attribute__((format(printf, 1, 2))) _Noreturn void fail(const char *format, ...);
__attribute__((format(printf, 1, 2))) _Noreturn void fail_usage(const char *format, ...);
/* From now on they start with "WARNING:" or "ERROR:", as Maui's do. */
void print_errors_like_maui(void);

#endif
