#include "spank/told.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/hash.h"
#include "common/base/words.h"

/* A list of hashes. Its prefix gets it past --export=NONE. */
#define TOLD "SLURM_GPUPOD_TOLD"

/* Jobs that submit one another hand the list on, so it starts afresh at this length. */
#define LONGEST_LIST 2048

struct entry {
	char text[16];
};

static struct entry entry_for(spank_t spank, const char *what, const char *subject)
{
	struct entry entry;
	uint32_t job = 0;

	spank_get_item(spank, S_JOB_ID, &job);

	const uint64_t place = gp_hash_string(job, gp_job_variable(spank, "SLURMD_NODENAME"));
	snprintf(entry.text, sizeof(entry.text), "%" PRIx32,
		 (uint32_t)gp_hash_string(gp_hash_string(place, what), subject));
	return entry;
}

bool gp_was_told(spank_t spank, const char *what, const char *subject)
{
	return gp_list_contains(gp_job_variable(spank, TOLD), entry_for(spank, what, subject).text);
}

void gp_note_as_told(spank_t spank, const char *what, const char *subject)
{
	const char *const earlier = gp_job_variable(spank, TOLD);
	struct gp_text list = {0};

	if (earlier && strlen(earlier) < LONGEST_LIST)
		gp_text_add(&list, "%s,", earlier);
	gp_text_put(&list, entry_for(spank, what, subject).text);
	if (!list.failed)
		gp_job_set_variable(spank, TOLD, list.data);
	gp_text_free(&list);
}
