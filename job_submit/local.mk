submit_sources = \
	job_submit/advice.c job_submit/advice.h \
	job_submit/constraint.c job_submit/constraint.h \
	job_submit/fit.c job_submit/fit.h \
	job_submit/gres.c job_submit/gres.h \
	job_submit/hosts.c job_submit/hosts.h \
	job_submit/log.c job_submit/log.h \
	job_submit/message.c job_submit/message.h \
	job_submit/plugin.c job_submit/plugin.h \
	job_submit/pod_rules.c job_submit/pod_rules.h \
	job_submit/policy.c job_submit/policy.h \
	job_submit/request.c job_submit/request.h \
	job_submit/slurm_abi.h \
	job_submit/update.c job_submit/update.h \
	job_submit/verdict.c job_submit/verdict.h \
	job_submit/watch.c job_submit/watch.h \
	job_submit/write_back.c job_submit/write_back.h

# Slurm's functions come from slurmctld itself, so libslurm is not linked.
slurmplugin_LTLIBRARIES += job_submit/job_submit_gpupod.la
job_submit_job_submit_gpupod_la_SOURCES = $(submit_sources)
job_submit_job_submit_gpupod_la_LIBADD = common/libbase.la
job_submit_job_submit_gpupod_la_LDFLAGS = $(PLUGIN_LDFLAGS) \
	-export-symbols-regex '^(plugin_(name|type|version)|init|fini|job_submit|job_modify)$$'
