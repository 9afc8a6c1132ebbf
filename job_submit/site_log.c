#include "job_submit/site_log.h"

#include "cluster/slurm_abi.h"

static const char *mode_name(enum gp_submit_mode mode)
{
	return mode == GP_MODE_AUDIT ? "audit" : "enforce";
}

void gp_log_file(const char *path, bool absent, const struct gp_config *config)
{
	if (absent)
		slurm_info("gpupod: there is no %s, so the defaults hold: the rules are enforced "
			   "on the nodes with the feature %s",
			   path, GP_DEFAULT_POD);
	else
		slurm_info("gpupod: read %s: pods=%zu mode=%s", path, config->pod_count,
			   mode_name(config->submit.mode));
}

void gp_log_bad_file(bool never_good)
{
	if (never_good)
		slurm_error("gpupod: THERE IS NO USABLE CONFIGURATION: jobs with GPUs that could "
			    "span nodes are refused until it is mended");
	else
		slurm_error("gpupod: the last good configuration stays in force");
}

void gp_log_refreshing(const struct gpupod_error *error, bool has_snapshot)
{
	if (!error)
		slurm_info("gpupod: slurmctld answers again");
	else if (has_snapshot)
		slurm_error("gpupod: %s; the last snapshot stays in force", error->message);
	else
		slurm_error("gpupod: %s; jobs with GPUs that could span nodes must wait",
			    error->message);
}

/* Logs each line of `now` if it is news, and moves it into `last`. */
static void log_news(void (*log)(const char *format, ...), struct gp_text *now,
		     struct gp_text *last)
{
	const bool news = !now->failed && strcmp(gp_text_string(now), gp_text_string(last)) != 0;

	for (const char *line = gp_text_string(now); news && *line;) {
		const int length = (int)strcspn(line, "\n");

		log("gpupod: %.*s", length, line);
		line += length + 1;
	}
	gp_text_free(last);
	*last = *now;
}

void gp_log_pods(const struct gp_site *site, struct gp_text *last)
{
	struct gp_text now = {0};

	gp_for_each_bit (index, site->has_snapshot ? site->all_pods : 0) {
		const struct gp_pod *const pod = &site->pods[index];

		gp_text_add(&now, "pod %s (%s): ", pod->name, mode_name(pod->config->mode));
		gp_pod_describe(pod, &now);
		gp_text_put(&now, "\n");
	}
	log_news(slurm_info, &now, last);
}

static void add_unanswered(const struct gp_identity_list *list, const char *kind,
			   struct gp_text *text)
{
	for (const struct gp_identity *item = list->sorted; item < list->sorted + list->count;
	     item++) {
		if (item->fresh)
			continue;
		if (item->known)
			gp_text_add(text, "no answer for %s %.200s, so the last one holds\n", kind,
				    item->name);
		else
			gp_text_add(text, "no such %s: %.200s\n", kind, item->name);
	}
}

void gp_log_unanswered(const struct gp_identities *identities, struct gp_text *last)
{
	struct gp_text now = {0};

	add_unanswered(&identities->users, "user", &now);
	add_unanswered(&identities->groups, "group", &now);
	log_news(slurm_error, &now, last);
}
