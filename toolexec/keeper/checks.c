/*
 * checks.c - run checks between calls, and periodically while a writer runs.
 *
 * Runs in:   keeper.
 * Distrusts: the workspace.
 */

/*
 * Known guards are polled, not watched: inotify misses writes through a hard
 * link, may be unavailable, and delivers an event only after all earlier ones.
 */
#include "lib/loop.h"
#include "toolexec/keeper/keeper.h"

#define SEARCH_SLICE_MS 10   /* of git history, in one check */
#define SEARCH_TOTAL_MS 3000 /* above the age at which a verdict is forced */
#define SAMPLE_MS 100

static const struct grant *lists;
static void (*send_event)(cJSON *event);
static struct strv fixed, new_paths;
static struct watch *timer;
static int64_t next_tick_ms;
static unsigned generation; /* of the index, at the last check */
static bool has_checked, has_deferred;
static struct check *current_check;

void
checks_open(const struct grant *from, void (*send)(cJSON *event))
{
	lists = from;
	send_event = send;
}

void
checks_add_paths(const struct strv *paths)
{
	strv_each (path, paths)
		if (!strv_has(&fixed, path)) {
			strv_add(&fixed, path);
			strv_add(&new_paths, path);
			index_watch(path);
		}
}

static bool
is_in_call(void)
{
	list_each (writer, writers_get_all())
		if (writer->status.state != WRITER_DETACHED)
			return true;
	return false;
}

static void
send_results(struct check *c)
{
	strv_each (report, &c->reports)
		send_event(json_obj("report", json_s(report), NULL));
	strv_each (path, &c->repaired) {
		const struct writer *writer = writers_note_repair(path);

		if (writer)
			send_event(json_obj("report",
			    json_f("The sandbox stopped a command because it "
			           "kept changing guarded files, most recently "
			           "%s.",
			        path),
			    "stop", json_n((double)writer->id), NULL));
	}
	strv_free(&c->reports);
	strv_free(&c->repaired);
}

/* True if a verdict awaits more of the search through git history. */
static bool
run_check(struct check c, enum check_mode mode)
{
	c.lists = lists;
	c.fixed = &fixed;
	c.new = &new_paths;
	c.first = !has_checked;
	c.search_deadline = now_ms() + SEARCH_SLICE_MS;
	c.events_lost = generation != index_get_generation();
	generation = index_get_generation();
	current_check = &c;
	next_tick_ms = now_ms() + TICK_MS;
	index_poll_roots();
	c.unchanged = !(index_take_changes() || !has_checked || has_deferred ||
	    new_paths.count || guards_need_check());
	if (!c.unchanged || mode == CHECK_FULL) {
		list_each (writer, writers_get_all())
			strv_extend(&c.freed, &writer->freed);
		edit_rules_check(&c);
		guards_check(&c);
		history_close_stores();
		strv_free(&new_paths);
		has_checked = true;
		has_deferred = c.deferred;
	}
	send_results(&c);
	strv_free(&c.freed);
	current_check = NULL;
	return c.undecided;
}

const char *
checks_run(enum check_mode mode)
{
	const char *problem = index_update();
	int64_t deadline = now_ms() + SEARCH_TOTAL_MS;
	struct check c = { .index_complete = !problem };

	list_each (writer, writers_get_all())
		drafts_adopt(writer->drafts, &c.reports);
	if (problem && writers_get_all())
		strv_push(&c.reports,
		    xformat(
		        "Warning: the sandbox could not check the workspace "
		        "for new git hooks: %s.",
		        problem));

	while (run_check(c, mode) && now_ms() < deadline)
		c = (struct check){ .index_complete = !problem };
	history_update();
	return problem;
}

static void
run_tick(bool index_complete)
{
	static int64_t next_sample_ms;
	int64_t start_ms = now_ms();

	bool undecided =
	    run_check((struct check){ .index_complete = index_complete },
	        CHECK_IF_CHANGED);
	if (start_ms >= next_sample_ms) {
		/* The user's commits are classified while writers still sleep.
		 */
		if (!writers_find_suspects(lists->cwd, wall_ms()).count)
			history_update();
		writers_sample_activity();
		next_sample_ms = start_ms + SAMPLE_MS;
	}
	next_tick_ms = now_ms() + (undecided ? 0 : TICK_MS);
}

void
checks_run_if_due(void)
{
	if (!timer || now_ms() < next_tick_ms)
		return;
	if (current_check)
		checks_run_if_due_in_check();
	else
		run_tick(false);
}

void
checks_run_if_due_in_check(void)
{
	if (!timer || !current_check || now_ms() < next_tick_ms)
		return;
	/* A command must not gain time by giving a check much to do. */
	guards_recheck_git_files(current_check);
	send_results(current_check);
	next_tick_ms = now_ms() + TICK_MS;
}

static void
on_timer(UNUSED void *arg)
{
	index_poll(is_in_call());
	run_tick(true);
	loop_drop(&timer);
	timer =
	    loop_timer(next_tick_ms > now_ms() ? TICK_MS : 0, on_timer, NULL);
}

void
checks_schedule(void)
{
	if (!writers_get_all()) {
		loop_drop(&timer);
	} else if (!timer) {
		next_tick_ms = now_ms() + TICK_MS;
		timer = loop_timer(TICK_MS, on_timer, NULL);
	}
}

void
checks_archive(struct archive *archive)
{
	archive_strv(archive, &fixed);
	archive_value(archive, has_checked);
}
