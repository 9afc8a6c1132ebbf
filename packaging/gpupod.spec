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
Release:        1.slurm%{slurm_point}%{?dist}
Summary:        Slurm plugins for NVLink GPU pods: command, profiles and manual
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
BuildRequires:  slurm-devel >= 22.05

%description
%{about}

This package has the gpupod command, which shows placements, checks a node's
fabric and writes the configuration, with the platform profiles and the manual.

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

%prep
%autosetup

%build
%configure --with-slurm-plugindir=%{_libdir}/slurm
%make_build

%install
%make_install

%files
%license COPYING
%doc README.md docs/*.md
%{_bindir}/gpupod
%{_datadir}/bash-completion/completions/gpupod
%{_datadir}/gpupod/
%{_libexecdir}/gpupod/
%{_mandir}/man*/*gpupod*

%files controller
%{_libdir}/slurm/job_submit_gpupod.so

%files node
%{_libdir}/slurm/gpupod_step.so
%{_libdir}/slurm/spank_gpupod.so
