# UNTESTED: it builds with rpmbuild on Debian, but has never been installed on an RPM system.
# usage: make dist && rpmbuild -ta wikisched-*.tar.gz    ("make dist" fills in the version)

# slurmctld refuses a plugin that was built for any other version.
%global slurm_version %(rpm -q --qf '%%{VERSION}' slurm-devel | grep -x '[0-9.]*' || echo 0)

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
Requires(pre): systemd

%description
wikisched decides what runs on a Slurm cluster that has
SchedulerType=sched/wiki2. It reads Maui's configuration and has Maui's
commands. This package has the daemon, its clients and the simulator.

%package slurm
Summary: The sched/wiki2 plugins and bridge for Slurm %{slurm_version}
Requires: slurm = %{slurm_version}

%description slurm
Slurm removed sched/wiki2 in 17.02. Install this on the controller to bring it
back.

%prep
%autosetup

%build
%configure --with-slurm --docdir=%{_defaultdocdir}/%{name}
%make_build

%install
%make_install

%pre
getent passwd wikisched >/dev/null ||
    systemd-sysusers --inline 'u wikisched - "wikisched scheduler" /var/lib/wikisched'

%post
%systemd_post wikisched.service

%preun
%systemd_preun wikisched.service

%postun
%systemd_postun_with_restart wikisched.service

%files
%config(noreplace) %{_sysconfdir}/wikisched.conf
%config(noreplace) %{_sysconfdir}/logrotate.d/wikisched
%{_bindir}/*
%{_sbindir}/wikisched
%{_prefix}/lib/systemd/system/wikisched.service
%{_prefix}/lib/sysusers.d/wikisched.conf
%{_datadir}/bash-completion/completions/*
%{_mandir}/man1/*
%{_mandir}/man5/wikisched.conf.5*
%{_mandir}/man8/wikisched.8*
%doc %{_defaultdocdir}/%{name}

%files slurm
%{_sbindir}/wikibridge
%{_libdir}/wikisched
%{_prefix}/lib/systemd/system/wikibridge-read-only.service
%{_mandir}/man8/wikibridge.8*
