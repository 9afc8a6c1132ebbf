dist_pkgdata_DATA = conf/gpupod-alerts.yml conf/gpupod.conf.example

profiledir = $(pkgdatadir)/profiles
dist_profile_DATA = \
	conf/profiles/aws-efa.conf \
	conf/profiles/azure-ib.conf \
	conf/profiles/dgx-a100.conf \
	conf/profiles/dgx-b200.conf \
	conf/profiles/dgx-b300.conf \
	conf/profiles/dgx-h100.conf \
	conf/profiles/dgx-h200.conf \
	conf/profiles/gcp-gib.conf \
	conf/profiles/gcp-tcpx.conf \
	conf/profiles/gcp-tcpxo.conf \
	conf/profiles/gpus.ini \
	conf/profiles/nvl72.conf \
	conf/profiles/oci-roce.conf

include conf/ondemand/local.mk

parallelclusterdir = $(pkgdatadir)/parallelcluster
dist_parallelcluster_DATA = conf/parallelcluster/cluster.yaml
dist_parallelcluster_SCRIPTS = conf/parallelcluster/install.sh
