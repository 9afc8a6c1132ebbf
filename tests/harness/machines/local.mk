# Unit tests find each generated machine as FIXTURES_DIR/NAME.xml and FIXTURES_DIR/NAME/.
machine_sources = $(wildcard $(srcdir)/tests/harness/machines/*.py)
EXTRA_DIST += $(machine_sources)

if HAVE_CMOCKA
check_DATA = tests/fixtures/stamp
endif

tests/fixtures/stamp: $(machine_sources)
	$(AM_V_GEN)PYTHONPATH="$(srcdir)/tests/harness" python3 -B -m machines $(@D) && touch $@

clean-local: clean-fixtures
clean-fixtures:
	rm -rf tests/fixtures
.PHONY: clean-fixtures
