# The benchmarks' programs are built on demand, with the product's own flags.
EXTRA_PROGRAMS += tests/bench/starts tests/bench/step_work
tests_bench_step_work_LDADD = common/libnode.la
tests_bench_step_work_LDFLAGS = $(AM_LDFLAGS) -export-dynamic

CLEANFILES += tests/bench/job_submit_decisions.so tests/bench/idle_spank.so
tests/bench/job_submit_decisions.so: tests/bench/decisions.c
tests/bench/idle_spank.so: tests/bench/idle_spank.c
tests/bench/job_submit_decisions.so tests/bench/idle_spank.so:
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(COMPILE) -fPIC -shared -o $@ $^
