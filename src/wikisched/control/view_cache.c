#include "wikisched/control/view.h"

#include <stdlib.h>

enum {
    MOST_OLDER_VIEWS = 2,
    IDLE_MILLISECONDS = 3000,
};

struct views {
    struct daemon *daemon;
    struct view *newest;
    uint32_t last_number;
    uv_timer_t sweeper;
};

static void drop(struct view **link)
{
    struct view *view = *link;
    *link = view->next;
    cycle_release(view->cycle);
    arena_clear(&view->arena);
    free(view);
}

static void drop_idle(uv_timer_t *timer)
{
    struct views *views = timer->data;
    const struct cycle *latest = daemon_cycle(views->daemon);
    for (struct view **link = &views->newest; *link;) {
        if ((*link)->used || (*link)->cycle == latest) {
            (*link)->used = false;
            link = &(*link)->next;
        } else {
            drop(link);
        }
    }
    if (!views->newest)
        uv_timer_stop(timer);
}

/* The oldest listings keep their views, so that a stream of new ones cannot unseat a long one. */
void views_drop_superseded(struct views *views)
{
    uint32_t count = 0;
    for (const struct view *view = views->newest; view; view = view->next)
        count++;
    if (count && (!views->newest->kept || count > MOST_OLDER_VIEWS))
        drop(&views->newest);
}

struct views *views_create(struct daemon *daemon)
{
    struct views *views = xcalloc(1, sizeof *views);
    views->daemon = daemon;
    uv_timer_init(daemon_loop(daemon), &views->sweeper);
    views->sweeper.data = views;
    return views;
}

static void free_views(uv_handle_t *handle)
{
    free(handle->data);
}

void views_destroy(struct views *views)
{
    while (views->newest)
        drop(&views->newest);
    uv_close((uv_handle_t *)&views->sweeper, free_views);
}

static struct view *add_view(struct views *views, struct cycle *cycle)
{
    struct view *view = xcalloc(1, sizeof *view);
    *view = (struct view){.cycle = cycle_retain(cycle),
                          .snapshot = cycle->snapshot,
                          .plan = cycle->plan,
                          .number = ++views->last_number,
                          .next = views->newest};
    views->newest = view;
    if (!uv_is_active((uv_handle_t *)&views->sweeper))
        uv_timer_start(&views->sweeper, drop_idle, IDLE_MILLISECONDS, IDLE_MILLISECONDS);
    return view;
}

struct view *views_get(struct views *views, int64_t number)
{
    struct view *view = views->newest;
    while (view && view->number != number)
        view = view->next;
    if (!view) {
        struct cycle *latest = daemon_cycle(views->daemon);
        if (!latest)
            return NULL;
        bool current = views->newest && views->newest->cycle == latest;
        view = current ? views->newest : add_view(views, latest);
    }
    view->used = true;
    return view;
}

uint32_t view_keep(struct view *view)
{
    view->kept = true;
    return view->number;
}
