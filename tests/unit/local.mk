# Unit tests link a copy of common/ that is built under ASan and UBSan.
unit_cflags = -std=c11 -Wall -Wextra $(CMOCKA_CFLAGS) \
	-DFIXTURES_DIR='"$(abs_builddir)/tests/fixtures"' -DSOURCE_DIR='"$(abs_srcdir)"' \
	-UGP_PROFILE_DIR -DGP_PROFILE_DIR='"$(abs_srcdir)/conf/profiles"' \
	-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -O1
unit_libs = tests/unit/libchecked.la $(CMOCKA_LIBS)
fallible_ldflags = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray \
	-Wl,--wrap=strdup,--wrap=strndup

if HAVE_CMOCKA
unit_tests = \
	tests/unit/test_api \
	tests/unit/test_cgroup \
	tests/unit/test_child \
	tests/unit/test_config \
	tests/unit/test_env_script \
	tests/unit/test_health \
	tests/unit/test_slurm_cores \
	tests/unit/test_node_memory \
	tests/unit/test_plan \
	tests/unit/test_plan_properties \
	tests/unit/test_profile \
	tests/unit/test_rails \
	tests/unit/test_submit \
	tests/unit/test_submit_memory \
	tests/unit/test_submit_threads \
	tests/unit/test_verify \
	tests/unit/test_workers
check_PROGRAMS += $(unit_tests)
TESTS += $(unit_tests)

check_LTLIBRARIES += tests/unit/libchecked.la
tests_unit_libchecked_la_SOURCES = $(base_sources) $(node_sources) \
	tests/unit/builder.c tests/unit/builder.h \
	tests/unit/fallible.h \
	tests/unit/support.c tests/unit/support.h
tests_unit_libchecked_la_CFLAGS = $(unit_cflags) -static
tests_unit_libchecked_la_LIBADD = $(INIH_LIBS) $(node_libs)

tests_unit_test_env_script_CFLAGS = $(unit_cflags)
tests_unit_test_env_script_LDADD = $(unit_libs)

tests_unit_test_profile_CFLAGS = $(unit_cflags)
tests_unit_test_profile_LDADD = $(unit_libs)

tests_unit_test_plan_CFLAGS = $(unit_cflags)
tests_unit_test_plan_LDADD = $(unit_libs)

tests_unit_test_plan_properties_CFLAGS = $(unit_cflags)
tests_unit_test_plan_properties_LDADD = $(unit_libs)

tests_unit_test_workers_CFLAGS = $(unit_cflags)
tests_unit_test_workers_LDADD = $(unit_libs)

tests_unit_test_rails_CFLAGS = $(unit_cflags)
tests_unit_test_rails_LDADD = $(unit_libs)

tests_unit_test_slurm_cores_SOURCES = tests/unit/test_slurm_cores.c spank/cores.c
tests_unit_test_slurm_cores_CFLAGS = $(unit_cflags)
tests_unit_test_slurm_cores_LDADD = $(unit_libs)

tests_unit_test_health_CFLAGS = $(unit_cflags)
tests_unit_test_health_LDADD = $(unit_libs)

tests_unit_test_api_CFLAGS = $(unit_cflags)
tests_unit_test_api_LDADD = $(unit_libs)

tests_unit_test_cgroup_CFLAGS = $(unit_cflags)
tests_unit_test_cgroup_LDADD = $(unit_libs)

tests_unit_test_child_CFLAGS = $(unit_cflags)
tests_unit_test_child_LDADD = $(unit_libs)

check_LTLIBRARIES += tests/unit/libsubmit.la
tests_unit_libsubmit_la_SOURCES = $(submit_sources) $(cluster_sources) tests/unit/jobs.c tests/unit/jobs.h \
	tests/unit/standin_slurm.c tests/unit/standin_slurm.h
tests_unit_libsubmit_la_CFLAGS = $(unit_cflags) -static
tests_unit_libsubmit_la_LIBADD = $(SLURM_LIBS)

tests_unit_test_submit_CFLAGS = $(unit_cflags)
tests_unit_test_submit_LDADD = tests/unit/libsubmit.la $(unit_libs)

tests_unit_test_submit_memory_CFLAGS = $(unit_cflags)
tests_unit_test_submit_memory_LDADD = tests/unit/libsubmit.la $(unit_libs)
tests_unit_test_submit_memory_LDFLAGS = $(fallible_ldflags) -Wl,--wrap=slurm_xcalloc

tests_unit_test_node_memory_CFLAGS = $(unit_cflags)
tests_unit_test_node_memory_LDADD = $(unit_libs)
tests_unit_test_node_memory_LDFLAGS = $(fallible_ldflags)

# TSan cannot be combined with ASan, so this one has its own copy.
tests_unit_test_submit_threads_SOURCES = tests/unit/test_submit_threads.c tests/unit/jobs.c \
	tests/unit/standin_slurm.c $(submit_sources) $(cluster_sources) $(base_sources)
tests_unit_test_submit_threads_CFLAGS = -std=c11 -Wall -Wextra $(CMOCKA_CFLAGS) -fsanitize=thread -O1
tests_unit_test_submit_threads_LDADD = $(INIH_LIBS) $(SLURM_LIBS) $(CMOCKA_LIBS)

tests_unit_test_config_CFLAGS = $(unit_cflags)
tests_unit_test_config_LDADD = $(unit_libs)

tests_unit_test_verify_SOURCES = tests/unit/test_verify.c $(verdict_sources)
tests_unit_test_verify_CFLAGS = $(unit_cflags)
tests_unit_test_verify_LDADD = $(unit_libs)
endif
