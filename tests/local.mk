include tests/harness/machines/local.mk
include tests/bench/local.mk
include tests/fuzz/local.mk
include tests/unit/local.mk

# Files, not folders: Automake would ship what the build tree has in a folder of the same name.
suite_folders = $(addprefix tests/,bench cli cluster fuzz guest harness packaging released)
suite_files = $(shell cd $(srcdir) && find $(suite_folders) -name '.*' -prune \
	-o -name objects -prune -o -name __pycache__ -prune -o -type f -print)
suite_programs = $(basename $(filter %.c,$(suite_files)))
EXTRA_DIST += run demo/demo.py demo/monitored_pod.py packaging scripts tests/pytest.ini $(wildcard $(srcdir)/tests/*.py) \
	$(filter-out %.o %.lo %.la %.so $(suite_programs),$(suite_files))
