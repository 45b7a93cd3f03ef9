/* bridge_log.h - the bridge's log, on standard error. Call these on the event loop's thread only.
 */
#ifndef WIKIBRIDGE_COMMON_BRIDGE_LOG_H
#define WIKIBRIDGE_COMMON_BRIDGE_LOG_H

/* For a log that slurmctld takes over, adding its own times. */
void log_without_times(void);

__attribute__((format(printf, 1, 2))) void log_info(const char *format, ...);
/* An error that repeats the last one is logged at most once a minute. */
__attribute__((format(printf, 1, 2))) void log_error(const char *format, ...);

#endif
