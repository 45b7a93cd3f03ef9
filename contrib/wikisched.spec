# UNTESTED: it builds with rpmbuild on Debian, but has never been installed on an RPM system.
# usage: make dist && rpmbuild -ta --define 'slurm_source DIR' wikisched-*.tar.gz
# DIR is the folder that the installed Slurm was configured in. Without it there is no plugin, and
# the bridge serves only shadow mode. "make dist" fills in the version.
# For "wikiquery web", add --define 'd3 FOLDER'. That is D3 5, with its LICENSE and dist/d3.min.js.

# Slurm's own records can change with any build of it, so the release counts too.
%global slurm_version %(rpm -q --qf '%%{EVR}' slurm-devel | grep -x '[0-9][^ ]*' || echo 0)

Name: wikisched
Version: 0
Release: 1%{?dist}
Summary: External scheduler for Slurm that replaces Maui
License: Unspecified
Source0: %{name}-%{version}.tar.gz
BuildRequires: gcc make systemd-rpm-macros slurm-devel uthash-devel
BuildRequires: pkgconfig(libuv) pkgconfig(munge) pkgconfig(libcrypto) pkgconfig(sqlite3)
BuildRequires: pkgconfig(jansson) pkgconfig(libmicrohttpd) pkgconfig(zlib)
Requires: munge
%{?d3:Provides: bundled(js-d3) = 5}
Requires(pre): systemd

%description
wikisched decides what runs on a Slurm cluster that has
SchedulerType=sched/wiki2. It reads Maui's configuration and has Maui's
commands. This package has the daemon, its clients and the simulator.

%package slurm
Summary: The sched/wiki2 plugin and bridge for Slurm %{slurm_version}
Requires: slurm-slurmctld = %{slurm_version}

%description slurm
Slurm removed sched/wiki2 in 17.02. Install this on each controller to bring it
back; no other host needs it.

%prep
%autosetup

%build
%configure --with-slurm %{?slurm_source:--with-slurm-source=%{slurm_source}} \
    --with-d3=%{?d3:%{d3}/dist/d3.min.js}%{!?d3:no} \
    --with-slurm-plugin-dir=%{_libdir}/slurm --docdir=%{_defaultdocdir}/%{name}
%make_build

%install
%make_install
%{?d3:install -m 644 %{d3}/LICENSE %{buildroot}%{_defaultdocdir}/%{name}/LICENSE.d3}
# A slurm.conf from release 0.1 names this folder in PluginDir, and Slurm refuses a missing one.
mkdir -p %{buildroot}%{_libdir}/wikisched

%pre
getent passwd wikisched >/dev/null ||
    systemd-sysusers --inline 'u wikisched - "wikisched scheduler" /var/lib/wikisched'

%post
%systemd_post wikisched.service wikisched-standby.service

%preun
%systemd_preun wikisched.service wikisched-standby.service

%postun
%systemd_postun_with_restart wikisched.service wikisched-standby.service

%files
%config(noreplace) %{_sysconfdir}/wikisched.conf
%config(noreplace) %{_sysconfdir}/logrotate.d/wikisched
%{_bindir}/*
%{_sbindir}/wikisched
%{_prefix}/lib/systemd/system/wikisched.service
%{_prefix}/lib/systemd/system/wikisched-standby.service
%{_prefix}/lib/sysusers.d/wikisched.conf
%{_datadir}/bash-completion/completions/*
%{_mandir}/man1/*
%{_mandir}/man5/wikisched.conf.5*
%{_mandir}/man8/wikisched.8*
%doc %{_defaultdocdir}/%{name}

%files slurm
%{_sbindir}/wikibridge
%{?slurm_source:%{_libdir}/slurm/sched_wiki2.so}
%dir %{_libdir}/wikisched
%{_prefix}/lib/systemd/system/wikibridge-read-only.service
%{_mandir}/man8/wikibridge.8*
