#include "wikisched/util/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <uthash.h>

#include <wikisched/base/alloc.h>

#include "wikisched/util/clock.h"

enum {
    FOLD_MS = 10 * 60 * 1000,
    MOST_FOLDED_LINES = 1000,
    LONGEST_LINE = 64 * 1024,
};

/* A warning or an error that was written lately. */
struct folded {
    char *line;
    int64_t written_ms;
    uint64_t repeats;
    UT_hash_handle hh;
};

static struct {
    struct log_settings settings;
    char *path;
    int file; /* unused while `path` is NULL */
    uint64_t lost_lines;
    struct folded *folded; /* oldest first */
    char *last_line;
    uint64_t last_repeats;
    int64_t last_written_ms;
} the_log;

static int open_file(const char *path)
{
    return open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0640);
}

static char *rolled_path(int age)
{
    return age ? xasprintf("%s.%d", the_log.path, age) : xstrdup(the_log.path);
}

/* Where the folder allows no renaming, the file goes on growing, so that no line is lost. */
static void roll(void)
{
    int status = 0;
    for (int age = the_log.settings.roll_depth; age > 0; age--) {
        char *from = rolled_path(age - 1), *to = rolled_path(age);
        status = rename(from, to);
        free(from);
        free(to);
    }
    if (the_log.settings.roll_depth == 0)
        status = unlink(the_log.path);
    int file = status == 0 || errno == ENOENT ? open_file(the_log.path) : -1;
    if (file >= 0) {
        close(the_log.file);
        the_log.file = file;
    }
}

static bool would_overflow(size_t length)
{
    struct stat status;
    return the_log.settings.most_bytes && fstat(the_log.file, &status) == 0 &&
           S_ISREG(status.st_mode) && status.st_size > 0 &&
           status.st_size + (int64_t)length > the_log.settings.most_bytes;
}

static bool write_whole(int file, const struct text *text)
{
    return write(file, text->data, text->length) == (ssize_t)text->length;
}

static void write_line(const char *line, uint64_t repeats)
{
    char stamp[32];
    struct tm local;
    time_t now = time(NULL);
    strftime(stamp, sizeof stamp, "%Y-%m-%d %H:%M:%S", localtime_r(&now, &local));

    struct text text = {0};
    if (the_log.lost_lines)
        text_addf(&text, "\n%s warning: %llu lines of this log could not be written\n", stamp,
                  (unsigned long long)the_log.lost_lines);
    text_addf(&text, "%s ", stamp);
    if (repeats)
        text_addf(&text, "repeated %llu time%s: ", (unsigned long long)repeats,
                  repeats == 1 ? "" : "s");
    text_add_printable(&text, line);
    text_add(&text, "\n");

    if (!the_log.path || the_log.settings.echo)
        write_whole(STDERR_FILENO, &text);
    if (the_log.path) {
        if (would_overflow(text.length))
            roll();
        the_log.lost_lines = write_whole(the_log.file, &text) ? 0 : the_log.lost_lines + 1;
    }
    free(text.data);
}

static void unfold(struct folded *folded)
{
    if (folded->repeats)
        write_line(folded->line, folded->repeats);
    HASH_DEL(the_log.folded, folded);
    free(folded->line);
    free(folded);
}

static void end_run_of_repeats(void)
{
    if (the_log.last_repeats)
        write_line(the_log.last_line, the_log.last_repeats);
    free(the_log.last_line);
    the_log.last_line = NULL;
    the_log.last_repeats = 0;
}

/* Whether the line is a repeat, and has been counted. A complaint is one if it was written lately;
 * other lines record something that happened again, so they are folded only when adjacent. */
static bool fold(const char *line, bool complaint)
{
    struct folded *folded = NULL;
    if (complaint)
        HASH_FIND_STR(the_log.folded, line, folded);
    if (folded) {
        folded->repeats++;
        return true;
    }
    if (!complaint && the_log.last_line && strcmp(line, the_log.last_line) == 0) {
        the_log.last_repeats++;
        return true;
    }
    end_run_of_repeats();
    if (!complaint) {
        the_log.last_line = xstrdup(line);
        the_log.last_written_ms = clock_ms();
        return false;
    }
    if (HASH_COUNT(the_log.folded) >= MOST_FOLDED_LINES)
        unfold(the_log.folded);
    folded = xcalloc(1, sizeof *folded);
    *folded = (struct folded){.line = xstrdup(line), .written_ms = clock_ms()};
    HASH_ADD_KEYPTR(hh, the_log.folded, folded->line, (unsigned)strlen(line), folded);
    return false;
}

__attribute__((format(printf, 2, 0))) static void log_line(const char *severity, const char *format,
                                                           va_list arguments)
{
    char line[LONGEST_LINE];
    size_t used = (size_t)snprintf(line, sizeof line, "%s", severity);
    if ((size_t)vsnprintf(line + used, sizeof line - used, format, arguments) >= sizeof line - used)
        memcpy(line + sizeof line - sizeof "...", "...", sizeof "...");
    if (!fold(line, *severity != '\0'))
        write_line(line, 0);
}

static void close_file(void)
{
    if (the_log.path)
        close(the_log.file);
    free(the_log.path);
    the_log.path = NULL;
}

static void flush_repeats_before(int64_t time_ms)
{
    if (the_log.last_written_ms <= time_ms)
        end_run_of_repeats();
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): uthash
    while (the_log.folded && the_log.folded->written_ms <= time_ms)
        unfold(the_log.folded);
}

bool log_open(const struct log_settings *settings, struct text *error)
{
    int file = settings->path ? open_file(settings->path) : -1;
    if (settings->path && file < 0) {
        text_addf(error, "cannot open LOGFILE %s: %s", settings->path, strerror(errno));
        return false;
    }
    flush_repeats_before(INT64_MAX);
    close_file();
    the_log.settings = *settings;
    the_log.path = settings->path ? xstrdup(settings->path) : NULL;
    the_log.file = file;
    return true;
}

void log_close(void)
{
    flush_repeats_before(INT64_MAX);
    close_file();
}

void log_flush_repeats(void)
{
    flush_repeats_before(clock_ms() - FOLD_MS);
}

void log_forget_repeats(void)
{
    flush_repeats_before(INT64_MAX);
}

bool log_shows(enum log_level level)
{
    return the_log.settings.level >= (int)level;
}

void log_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_line("error: ", format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_line("warning: ", format, arguments);
    va_end(arguments);
}

void log_info(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_line("", format, arguments);
    va_end(arguments);
}

void log_detail(enum log_level level, const char *format, ...)
{
    if (!log_shows(level))
        return;
    va_list arguments;
    va_start(arguments, format);
    log_line("", format, arguments);
    va_end(arguments);
}
