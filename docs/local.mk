EXTRA_DIST += docs/dgx-a100.svg $(wildcard $(srcdir)/docs/*.md)

dist_man_MANS = \
	docs/man/gpupod-monitor.8 \
	docs/man/gpupod.1 \
	docs/man/gpupod.3 \
	docs/man/gpupod.conf.5 \
	docs/man/job_submit_gpupod.8 \
	docs/man/spank_gpupod.8
