#!/bin/bash
# Installs gpupod on AWS ParallelCluster, as an OnNodeConfigured action. It goes into /opt/slurm,
# which the head node shares, so the other nodes need only the libraries. Safe to run again.
set -euo pipefail

prefix=${SLURM_PREFIX:-/opt/slurm}
export SLURM_CONF=${SLURM_CONF:-$prefix/etc/slurm.conf}
export PATH=$prefix/bin:$PATH
etc=$(dirname "$SLURM_CONF")

usage() {
	cat >&2 <<-END
		Usage: install.sh head TARBALL FEATURES  build, install and enable; TARBALL is a path or s3://
		       install.sh enable FEATURES        enable what is installed, for these pods: a,b
		       install.sh node                   install the libraries, on a compute or login node
	END
	exit 2
}

install_packages() {
	if command -v apt-get >/dev/null; then
		export DEBIAN_FRONTEND=noninteractive
		apt-get -o DPkg::Lock::Timeout=600 update
		# The EFA installer's libibverbs must stay.
		apt-get -o DPkg::Lock::Timeout=600 install --yes --no-upgrade gcc make pkg-config \
			libexpat1-dev libhwloc-dev libibverbs-dev libinih-dev libjson-c-dev libmnl-dev zlib1g-dev
	else
		dnf install --assumeyes gcc make pkgconf \
			expat-devel hwloc-devel rdma-core-devel inih-devel json-c-devel libmnl-devel zlib-devel
	fi
}

build() (
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	case $1 in
	s3://*) aws s3 cp "$1" "$work/source.tar.gz" ;;
	*) cp "$1" "$work/source.tar.gz" ;;
	esac
	cd "$work"
	tar --extract --strip-components=1 --file source.tar.gz
	./configure --prefix="$prefix" --with-slurm="$prefix" --with-slurm-confdir="$etc"
	make -j"$(nproc)"
	make install
)

# slurmctld starts before this script can run and dies of a missing plugin, so JobSubmitPlugins
# cannot be one of the cluster's CustomSlurmSettings.
enable_plugins() {
	local others
	[[ -e $etc/gpupod.conf ]] || gpupod config init --feature "$1" --config "$etc/gpupod.conf"
	grep -qs '^[^#]*spank_gpupod' "$etc/plugstack.conf" ||
		printf '\nrequired %s\n' "$prefix/lib/slurm/spank_gpupod.so" >>"$etc/plugstack.conf"
	others=$(scontrol show config | awk '$1 == "JobSubmitPlugins" && $3 != "(null)" { print $3 }')
	[[ ,$others, == *[,/]gpupod,* ]] ||
		printf '\nJobSubmitPlugins=%sgpupod\n' "${others:+$others,}" >>"$SLURM_CONF"
	systemctl restart slurmctld
}

case ${1-}/$# in
head/3)
	install_packages
	build "$2"
	enable_plugins "$3"
	;;
enable/2) enable_plugins "$2" ;;
node/1) install_packages ;;
*) usage ;;
esac
