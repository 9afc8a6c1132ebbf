# Slurm loads a job_submit plugin built for its point release, and a SPANK plugin built for its release.
%{!?slurm_point: %global slurm_point %(rpm -q --qf '%%{VERSION}' slurm-devel | grep -E '^[0-9.]+$' || echo 0.0.0)}
%global slurm_release %(echo %{slurm_point} | cut -d. -f1,2)
%global slurm_next_release %(echo %{slurm_release} | awk -F. -v OFS=. '{ $NF += 1; print }')

# A plugin calls functions that only some of Slurm's programs have, so it must be bound lazily.
%undefine _hardened_build

%global about %{expand:A pod is a set of identical NVLink nodes on one RDMA fabric. gpupod keeps
multi-node jobs on whole pod nodes, and runs each task beside its GPU and NIC.}

Name:           gpupod
Version:        0.1.0
Release:        2.slurm%{slurm_point}%{?dist}
Summary:        Slurm plugins for NVLink GPU pods: command and manual
License:        GPL-2.0-or-later
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(expat)
BuildRequires:  pkgconfig(hwloc) >= 2.4
BuildRequires:  pkgconfig(inih)
BuildRequires:  pkgconfig(json-c)
BuildRequires:  pkgconfig(libibverbs)
BuildRequires:  pkgconfig(libmnl)
BuildRequires:  pkgconfig(munge)
BuildRequires:  pkgconfig(zlib)
BuildRequires:  slurm-devel >= 22.05
Requires:       %{name}-libs%{?_isa} = %{version}-%{release}

%description
%{about}

This package has the gpupod command, which shows placements, checks a node's
fabric and writes the configuration, gpupod-monitor, and the manual.

%package controller
Summary:        Slurm plugins for NVLink GPU pods: for the controller
Requires:       %{name}%{?_isa} = %{version}-%{release}
Requires:       slurm-slurmctld = %{slurm_point}

%description controller
%{about}

This package has the job_submit plugin. It does nothing until slurm.conf
names it.

%package node
Summary:        Slurm plugins for NVLink GPU pods: for compute and login nodes
Requires:       %{name}%{?_isa} = %{version}-%{release}
Requires:       (slurm >= %{slurm_release} with slurm < %{slurm_next_release})

%description node
%{about}

This package has the SPANK plugin. It does nothing until plugstack.conf
names it.

%package libs
Summary:        Task placement for NVLink GPU pods: shared library and profiles
# That package held the profiles.
Conflicts:      %{name} < 0.1.0-2

%description libs
libgpupod places the tasks of a step beside their GPUs and NICs, and checks the
node. It needs no Slurm. This package has it, and the profiles that it reads.

%package devel
Summary:        Task placement for NVLink GPU pods: development files
Requires:       %{name}-libs%{?_isa} = %{version}-%{release}

%description devel
This package has libgpupod's header, pkg-config file, manual page and example,
for a launcher or a scheduler's plugin that calls the library.

%prep
%autosetup

%build
%configure --with-slurm-plugindir=%{_libdir}/slurm
%make_build

%install
%make_install

%files
%doc README.md docs/*.md
%{_bindir}/gpupod
%{_sbindir}/gpupod-monitor
%{_datadir}/bash-completion/completions/gpupod
%{_datadir}/gpupod/gpupod-alerts.yml
%{_datadir}/gpupod/gpupod.conf.example
%{_datadir}/gpupod/ondemand/
%{_datadir}/gpupod/parallelcluster/
%{_libexecdir}/gpupod/
%{_mandir}/man[158]/*gpupod*

%files controller
%{_libdir}/slurm/job_submit_gpupod.so

%files node
%{_libdir}/slurm/gpupod_step.so
%{_libdir}/slurm/spank_gpupod.so

%files libs
%license COPYING
%dir %{_datadir}/gpupod
%{_datadir}/gpupod/profiles/
%{_libdir}/libgpupod.so.0*

%files devel
%{_datadir}/gpupod/examples/
%{_includedir}/gpupod.h
%{_libdir}/libgpupod.so
%{_libdir}/pkgconfig/gpupod.pc
%{_mandir}/man3/gpupod.3*
