#include "job_submit/admit.h"

#include <errno.h>

#include "common/base/clock.h"
#include "job_submit/decide.h"
#include "job_submit/log.h"
#include "job_submit/message.h"
#include "job_submit/record.h"
#include "job_submit/split.h"
#include "job_submit/update.h"
#include "job_submit/update_unseen.h"
#include "job_submit/write_back.h"

#define NO_GROUP UINT32_MAX

static int out_of_memory(const struct gp_site *site, struct gp_text *text)
{
	gp_text_free(text);
	if (!site->enforced_pods)
		return SLURM_SUCCESS;
	slurm_error("gpupod: refused a job or an update, as memory ran out");
	return ENOMEM;
}

/* For the refusals that speak of no pod. With no `detail` there are no words. */
static int refuse(enum gp_refusal refusal, const char *detail, struct gp_text *text)
{
	if (*detail)
		gp_message(NULL, &(struct gp_verdict){.refusal = refusal, .detail = detail}, text);
	return gp_refusal_code(refusal);
}

/* Such a field is not read, since a constraint is tried on every kind of node. */
static int refuse_overlong(const struct gp_site *site, const char *field, struct gp_text *text)
{
	return site->enforced_pods ? refuse(GP_REFUSED_TOO_LONG, field, text) : SLURM_SUCCESS;
}

static bool is_exempt(const struct gp_site *site, uint32_t uid, const job_desc_msg_t *job)
{
	return gp_people_include(&site->exempt, uid,
				 job && job->user_id == uid ? job->group_id : NO_GROUP);
}

/* A job's components come in one request, and so wait together. */
static bool must_retry(struct gp_view *view, uint32_t uid, const job_desc_msg_t *job,
		       bool heterogeneous)
{
	const uint64_t key = heterogeneous ? gp_retry_key(uid, NULL, NULL, NULL)
					   : gp_retry_key(uid, job->partition, job->reservation,
							  job->submit_line);

	return gp_must_retry(&view->retries, key, view->refreshes, gp_now_ms(), heterogeneous);
}

static int apply(const struct gp_request *request, const struct gp_verdict *verdict,
		 job_desc_msg_t *job, struct gp_text *text)
{
	gp_message(request, verdict, text);
	if (verdict->refusal != GP_ACCEPTED)
		return gp_refusal_code(verdict->refusal);
	if (!text->failed && gp_write_back(request, verdict, job) && gp_record_mark(request, job) &&
	    gp_write_back_notes(text, job))
		return SLURM_SUCCESS;
	return out_of_memory(request->site, text);
}

/* For a job that no rule judges. */
static int pass(const struct gp_request *request, const struct gp_verdict *verdict, uint32_t uid,
		job_desc_msg_t *job, struct gp_text *text)
{
	const struct gp_site *const site = request->site;

	if (!gp_log_submission(uid, request, verdict, GP_MODE_ENFORCE) &&
	    (!site->enforced_pods || site->config->submit.mode == GP_MODE_AUDIT))
		gp_log_submission(uid, request, verdict, GP_MODE_AUDIT);
	return site->enforced_pods ? apply(request, verdict, job, text) : SLURM_SUCCESS;
}

/* For when the file, the snapshot, or the job's place in it is missing. */
static int admit_unjudged(struct gp_view *view, const struct gp_request *request, uint32_t uid,
			  job_desc_msg_t *job, struct gp_text *text)
{
	const struct gp_site *const site = view->site;
	const bool could_split = site->enforced_pods && gp_may_span(request) &&
				 (gp_request_has_gpus(request) || request->gpus.malformed.fault);

	view->refresh_wanted |= !site->has_snapshot || request->reach->names_unknown_place;
	if (could_split && view->bad_file.message[0]) {
		slurm_error(
			"gpupod: refused a job with GPUs, for want of a usable configuration: %s",
			view->bad_file.message);
		return refuse(GP_REFUSED_BAD_FILE, view->bad_file.message, text);
	}
	if (!could_split)
		return pass(request, &(struct gp_verdict){0}, uid, job, text);
	if (must_retry(view, uid, job, request->heterogeneous))
		return refuse(GP_REFUSED_FOR_NOW, view->no_snapshot.message, text);

	const struct gp_verdict verdict = gp_decide_unplaced(request, site->enforced_pods);
	if (verdict.refusal != GP_ACCEPTED)
		return refuse(verdict.refusal, view->no_snapshot.message, text);
	return pass(request, &verdict, uid, job, text);
}

static bool concerns(const struct gp_verdict *verdict, gp_mask pods)
{
	const struct gp_exclusion excluded = verdict->changes.excluded;

	return ((verdict->pod ? verdict->pod->bit : 0) | excluded.regular | excluded.odd) & pods;
}

/* Pods in audit mode count as ordinary nodes, and the log says what enforcing them too would do. */
static int judge(const struct gp_request *request, uint32_t uid, job_desc_msg_t *job,
		 struct gp_text *text)
{
	const struct gp_site *const site = request->site;
	const gp_mask audited = site->all_pods & ~site->enforced_pods;
	const struct gp_verdict verdict = site->enforced_pods
						  ? gp_decide(request, site->enforced_pods)
						  : (struct gp_verdict){0};
	const bool logged = gp_log_submission(uid, request, &verdict, GP_MODE_ENFORCE);

	if (audited) {
		const struct gp_verdict trial = gp_decide(request, site->all_pods);
		const bool logs_all =
			!site->enforced_pods || site->config->submit.mode == GP_MODE_AUDIT;

		if (concerns(&trial, audited) || (logs_all && !logged))
			gp_log_submission(uid, request, &trial, GP_MODE_AUDIT);
	}
	return site->enforced_pods ? apply(request, &verdict, job, text) : SLURM_SUCCESS;
}

int gp_admit_job(struct gp_view *view, job_desc_msg_t *job, uint32_t uid, struct gp_text *text)
{
	const struct gp_site *const site = view->site;
	const char *const overlong = gp_overlong_field(job);
	struct gp_request request;
	int result;

	if (overlong)
		return refuse_overlong(site, overlong, text);
	if (!gp_request_read(job, site, &request))
		result = out_of_memory(site, text);
	else if (is_exempt(site, uid, job))
		result = pass(&request, &(struct gp_verdict){0}, uid, job, text);
	else if (view->bad_file.message[0] || !site->has_snapshot ||
		 request.reach->names_unknown_place)
		result = admit_unjudged(view, &request, uid, job, text);
	else
		result = judge(&request, uid, job, text);
	gp_request_free(&request);
	return result;
}

struct update {
	struct gp_view *view;
	job_desc_msg_t *change;
	const job_desc_msg_t *job; /* NULL where Slurm does not show it */
	uint32_t uid;
};

static int judge_update(const struct update *update, gp_mask pods, enum gp_submit_mode mode,
			struct gp_text *text)
{
	struct gp_view *const view = update->view;
	const char *danger = gp_update_touches(update->change);
	struct gp_update_verdict verdict = {0};

	if (update->job) {
		verdict = gp_judge_update(update->job, update->change, view->site, pods, text);
	} else if ((danger = gp_update_danger(update->change, view->site, pods))) {
		verdict.refusal = GP_REFUSED_UPDATE_UNSEEN;
		refuse(verdict.refusal, danger, text);
	}
	if (verdict.out_of_memory)
		return out_of_memory(view->site, text);
	if (verdict.names_unknown_partition) {
		gp_text_free(text);
		view->refresh_wanted = true;
		return mode == GP_MODE_AUDIT || must_retry(view, update->uid, update->change, false)
			       ? EAGAIN
			       : ESLURM_INVALID_PARTITION_NAME;
	}
	if (verdict.refusal != GP_ACCEPTED)
		gp_log_update(update->change, update->uid, danger, mode);
	return gp_refusal_code(verdict.refusal);
}

static bool may_have_gpus(const job_desc_msg_t *job)
{
	return !job || gp_gres_mentions(job->tres_per_job, "gpu") ||
	       gp_gres_mentions(job->tres_per_node, "gpu") ||
	       gp_gres_mentions(job->tres_per_socket, "gpu") ||
	       gp_gres_mentions(job->tres_per_task, "gpu") ||
	       (job->ntasks_per_tres && job->ntasks_per_tres != NO_VAL16);
}

static bool stays_on_one_node(const job_desc_msg_t *job, const job_desc_msg_t *change)
{
	return job && job->het_job_offset == NO_VAL && job->max_nodes == 1 &&
	       (change->max_nodes == 1 || change->max_nodes == NO_VAL);
}

static int admit_update(const struct update *update, struct gp_text *text)
{
	struct gp_view *const view = update->view;
	const struct gp_site *const site = view->site;
	int result = SLURM_SUCCESS;

	if (is_exempt(site, update->uid, update->job) ||
	    !(may_have_gpus(update->job) || may_have_gpus(update->change)))
		return SLURM_SUCCESS;
	if (site->enforced_pods && update->job &&
	    !gp_restate_kept_gpus(update->job, update->change))
		return out_of_memory(site, text);
	if (!gp_update_touches(update->change) || stays_on_one_node(update->job, update->change))
		return SLURM_SUCCESS;
	if (view->bad_file.message[0])
		return refuse(GP_REFUSED_BAD_FILE, view->bad_file.message, text);
	if (!site->has_snapshot) {
		view->refresh_wanted = true;
		return site->enforced_pods
			       ? refuse(GP_REFUSED_FOR_NOW, view->no_snapshot.message, text)
			       : SLURM_SUCCESS;
	}
	if (site->enforced_pods)
		result = judge_update(update, site->enforced_pods, GP_MODE_ENFORCE, text);
	if (result == SLURM_SUCCESS && site->all_pods != site->enforced_pods) {
		judge_update(update, site->all_pods, GP_MODE_AUDIT, text);
		gp_text_free(text);
	}
	return result;
}

int gp_admit_update(struct gp_view *view, job_desc_msg_t *change, void *record, uint32_t uid,
		    struct gp_text *text)
{
	const char *const overlong = gp_overlong_field(change);

	if (overlong)
		return refuse_overlong(view->site, overlong, text);
	/* The copy reads the job's files, so it is made only for an update that can matter. */
	if (!gp_update_touches(change) || view->site->config->submit.updates == GP_UPDATES_ALLOW ||
	    gp_is_operator(uid))
		return SLURM_SUCCESS;

	job_desc_msg_t *const job = gp_record_copy(record);
	const int result = admit_update(&(struct update){view, change, job, uid}, text);

	if (job)
		gp_record_free(job);
	return result;
}
