ondemanddir = $(pkgdatadir)/ondemand
dist_ondemand_DATA = \
	conf/ondemand/form.yml \
	conf/ondemand/manifest.yml \
	conf/ondemand/submit.yml.erb \
	conf/ondemand/view.html.erb

ondemand_templatedir = $(ondemanddir)/template
dist_ondemand_template_DATA = \
	conf/ondemand/template/after.sh \
	conf/ondemand/template/before.sh
dist_ondemand_template_SCRIPTS = conf/ondemand/template/script.sh
