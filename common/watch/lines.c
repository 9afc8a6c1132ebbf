#include "common/watch/lines.h"

#include <unistd.h>

#include "common/base/clock.h"
#include "common/health/check.h"
#include "common/os/cache.h"

struct told_finding {
	uint64_t id;
	uint64_t at_ms; /* A requeued job keeps its id, so only this shows which run was told. */
};

/* The latest findings that steps have told on this node. */
struct told {
	size_t next;
	struct told_finding findings[512];
};

static const struct gp_cache_entry told_entry = {.name = "told", .size = sizeof(struct told)};

/* A flap in a step is the same fault to its shell, which may have counted more of them. */
static uint64_t identify(const struct gpupod_ending *ending, const struct gp_finding *finding)
{
	uint64_t hash = gp_hash_string(ending->job, ending->node);

	hash = gp_hash_string(hash, finding->subject);
	hash = gp_hash_string(hash, finding->cause->fix);
	return gp_hash(hash, &finding->cause->status, sizeof(finding->cause->status));
}

/* A new one takes the place of the oldest, and has the time 0. */
static struct told_finding *find_or_add(struct told *told, uint64_t id)
{
	for (size_t i = 0; i < GP_LENGTH(told->findings); i++) {
		if (told->findings[i].id == id)
			return &told->findings[i];
	}

	struct told_finding *const added =
		&told->findings[told->next++ % GP_LENGTH(told->findings)];
	*added = (struct told_finding){.id = id};
	return added;
}

/* A job's steps often end together. */
static void find_news(const struct gp_root *root, const struct gp_changes *changes,
		      const struct gpupod_ending *ending, struct gp_findings *news)
{
	const int lock = gp_cache_lock(root);
	struct told told;

	if (!gp_cache_load(root, &told_entry, &told))
		told = (struct told){0};
	for (size_t i = 0; i < changes->findings.count; i++) {
		const struct gp_finding *const finding = &changes->findings.items[i];
		struct told_finding *const last = find_or_add(&told, identify(ending, finding));

		if (ending->is_shell && last->at_ms >= changes->start_ms)
			continue;
		last->at_ms = gp_now_ms();
		news->check = finding->check;
		gp_found(news, finding->cause, finding->subject, "during the %s, %s",
			 ending->is_shell ? "job" : "step", finding->detail);
	}
	gp_cache_store(root, &told_entry, &told);
	if (lock >= 0)
		close(lock);
}

static void tell(const struct gp_listener *listener, struct gp_text *line)
{
	if (line->length)
		listener->note(listener->context, line->data);
	gp_text_free(line);
}

void gp_tell_faults(const struct gp_scope *scope, const struct gp_changes *changes,
		    const struct gpupod_ending *ending, const struct gp_listener *listener)
{
	struct gp_findings news = {0};
	struct gp_text line = {0};

	if (changes->findings.count == 0)
		return;
	find_news(&scope->node->host->root, changes, ending, &news);
	for (size_t i = 0; i < news.count; i++) {
		if (gp_findings_is_first(&news, i))
			gp_findings_describe(&news, i, &line);
		tell(listener, &line);
	}
	gp_findings_free(&news);
}

/* The tally after `sent` is that of the other direction. */
static void add_traffic(const struct gp_link_sample *link, enum gp_tally sent, const char *way,
			struct gp_text *text)
{
	if (!gp_link_knows(link, sent) || !gp_link_knows(link, sent + 1))
		return;
	gp_text_separate(text, "; ");
	if (sent == GP_SENT_PACKETS)
		gp_text_add(text, "sent %ju and received %ju packets%s",
			    (uintmax_t)link->tallies[sent], (uintmax_t)link->tallies[sent + 1],
			    way);
	else
		gp_text_add(text, "sent %.1f MB and received %.1f MB%s",
			    (double)link->tallies[sent] / 1e6,
			    (double)link->tallies[sent + 1] / 1e6, way);
}

static void tell_of_link(const char *role, const char *name, bool has_rdma,
			 const struct gp_link_sample *link, const struct gp_listener *listener)
{
	struct gp_text traffic = {0};
	struct gp_text line = {0};

	add_traffic(link, GP_SENT, has_rdma ? " by RDMA" : "", &traffic);
	add_traffic(link, GP_SENT_PACKETS, " by RDMA", &traffic);
	add_traffic(link, GP_NETDEV_SENT, " through its netdev", &traffic);
	if (traffic.length)
		gp_text_add(&line, "%s %s %s", role, name, traffic.data);
	tell(listener, &line);
	gp_text_free(&traffic);
}

void gp_tell_traffic(const struct gp_scope *scope, const struct gp_sample_of_links *rises,
		     const struct gp_listener *listener)
{
	gp_for_each_rail (i, scope) {
		const struct gp_port *const port = &scope->node->ports.items[i];

		tell_of_link("rail", gp_port_subject(port).text, port->link_layer != GP_LINK_TCP,
			     &rises->rails[i], listener);
	}
	tell_of_link("front end", scope->node->front_end, false, &rises->front_end, listener);
}
