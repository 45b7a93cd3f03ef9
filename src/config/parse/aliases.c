#include "config/parse/aliases.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

static const struct alias {
    enum scope scope;
    enum scope real_scope;
    const char *name, *real_name;
} aliases[] = {
    {SCOPE_GLOBAL, SCOPE_GLOBAL, "ADMINS", "ADMIN1"},
    {SCOPE_GLOBAL, SCOPE_GLOBAL, "BACKFILLTYPE", "BACKFILLPOLICY"},
    {SCOPE_GLOBAL, SCOPE_GLOBAL, "DIRECTSPECWEIGHT", "CREDWEIGHT"},
    {SCOPE_GLOBAL, SCOPE_GLOBAL, "UFSWEIGHT", "FSUSERWEIGHT"},
    {SCOPE_GLOBAL, SCOPE_GLOBAL, "GFSWEIGHT", "FSGROUPWEIGHT"},
    {SCOPE_GLOBAL, SCOPE_GLOBAL, "AFSWEIGHT", "FSACCOUNTWEIGHT"},
    {SCOPE_GLOBAL, SCOPE_GLOBAL, "SERVICEWCAP", "SERVICECAP"},
    {SCOPE_GLOBAL, SCOPE_GLOBAL, "QUEUETIMETARGETWEIGHT", "TARGETQUEUETIMEWEIGHT"},
    {SCOPE_GLOBAL, SCOPE_GLOBAL, "XFACTORTARGETWEIGHT", "TARGETXFACTORWEIGHT"},
    {SCOPE_GLOBAL, SCOPE_QOS, "QOSFLAGS", "QFLAGS"},
    {SCOPE_GLOBAL, SCOPE_QOS, "QOSPRIORITY", "PRIORITY"},
    {SCOPE_GLOBAL, SCOPE_QOS, "QOSQTWEIGHT", "QTWEIGHT"},
    {SCOPE_GLOBAL, SCOPE_QOS, "QOSXFWEIGHT", "XFWEIGHT"},
    {SCOPE_GLOBAL, SCOPE_QOS, "QOSTARGETQT", "QTTARGET"},
    {SCOPE_GLOBAL, SCOPE_QOS, "QOSTARGETXF", "XFTARGET"},
    {SCOPE_SCHED, SCOPE_GLOBAL, "MODE", "SERVERMODE"},
    {SCOPE_SCHED, SCOPE_GLOBAL, "SERVER", "SERVERHOST"},
    {SCOPE_RM, SCOPE_RM, "SERVER", "HOST"},
    {SCOPE_CLIENT, SCOPE_CLIENT, "KEY", "CSKEY"},
    {SCOPE_STANDING, SCOPE_STANDING, "FEATURES", "NODEFEATURES"},
    {SCOPE_STANDING, SCOPE_STANDING, "TIMELIMIT", "MAXTIME"},
    {SCOPE_STANDING, SCOPE_STANDING, "WSTARTTIME", "STARTTIME"},
    {SCOPE_STANDING, SCOPE_STANDING, "WENDTIME", "ENDTIME"},
};

struct remark {
    uint32_t scopes;
    const char *patterns; /* shell patterns, separated by blanks */
    const char *text;
};

#define PLAIN IN(SCOPE_GLOBAL)

/* Maui ignores these names. Obeying them would change the behavior of a long-used maui.cfg. */
static const struct remark corrections[] = {
    {IN(SCOPE_QOS), "FLAGS", "QFLAGS"},
    {IN_CREDENTIALS | IN(SCOPE_SYSTEM), "FLAGS", "JOBFLAGS"},
    {PLAIN, "PREEMPTIONPOLICY", "PREEMPTPOLICY"},
    {PLAIN, "CPUWEIGHT", "PROCWEIGHT"},
    {PLAIN, "RESOURCEWEIGHT", "RESWEIGHT"},
    {PLAIN, "SERVWEIGHT", "SERVICEWEIGHT"},
    {PLAIN, "TARGWEIGHT", "TARGETWEIGHT"},
    {PLAIN, "XFWEIGHT", "XFACTORWEIGHT"},
    {PLAIN, "XFCAP", "XFACTORCAP"},
};

static const struct remark unsupported[] = {
    {PLAIN, "ADMINHOST ADMINHOSTS", "MUNGE identifies each caller, on any host"},
    {PLAIN, "ADMIN4", "there are only three admin levels"},
    {PLAIN, "AMCFG BANK* DEFAULTACCOUNT", "no allocation manager is used"},
    {PLAIN, "SIM* COMINT*FRAMECOST STEPCOUNT", "use wikisim to simulate a workload"},
    {PLAIN, "STATDIR CHECKPOINTFILE CHECKPOINTEXPIRATIONTIME LOCKFILE SERVERHOMEDIR USEDATABASE",
     "all state is kept under STATEDIR"},
    {PLAIN, "LOGDIR", "a relative LOGFILE is kept under STATEDIR"},
    {PLAIN, "USESYSLOG LOGFACILITY TRAP*", "the log goes to LOGFILE, and LOGLEVEL sets its detail"},
    {PLAIN, "*CONFIGFILE", "only files named by #INCLUDE are read"},
    {PLAIN, "ENABLEMULTINODEJOBS", "jobs may always span nodes"},
    {PLAIN, "ENABLEMULTIREQJOBS JOBNODEMATCHPOLICY JOBSIZEPOLICY",
     "a job gets the nodes and tasks that it asked Slurm for"},
    {PLAIN, "TASKDISTRIBUTIONPOLICY", "use TASKLAYOUT to control how tasks are spread"},
    {PLAIN, "PARTITIONMODE PARCFG PARIGNQUEUELIST DEFAULTCLASSLIST",
     "each Slurm partition is a class"},
    {PLAIN, "QUEUECFG", "use CLASSCFG"},
    {PLAIN, "RESDEPTH MAXRSVPERNODE", "a node can have any number of jobs and reservations"},
    {PLAIN, "MAXJOB MAXJOBPERITERATION MAXNODE METAMAXTASKS",
     "every job and node is considered in every pass"},
    {PLAIN, "MAX*PERUSER* SMAX*PERUSER*", "no limit is set; use USERCFG[DEFAULT]"},
    {PLAIN, "MAX*PERGROUP* SMAX*PERGROUP*", "no limit is set; use GROUPCFG[DEFAULT]"},
    {PLAIN, "MAX*PERACCOUNT* SMAX*PERACCOUNT*", "no limit is set; use ACCOUNTCFG[DEFAULT]"},
    {PLAIN,
     "ATTR*WEIGHT ATTR*CAP JOBPRIOF USAGE*WEIGHT USAGE*CAP CONSUMEDWEIGHT CONSUMEDCAP "
     "REMAININGWEIGHT REMAININGCAP PERCENTWEIGHT PERCENTCAP SWAPWEIGHT SWAPCAP "
     "SERVICETARGETWEIGHT",
     "it adds nothing to a job's priority"},
    {PLAIN, "USESYSTEMQUEUETIME", "JOBPRIOACCRUALPOLICY sets when a job's waiting time counts"},
    {PLAIN, "FSENFORCEMENT", "FSPOLICY turns fairshare on"},
    {PLAIN, "FSSECONDARYGROUPS IGNPBSGROUPLIST", "only the job's own group counts"},
    {PLAIN, "USEMACHINESPEED* USECPUTIME", "time limits and usage are in wall-clock time"},
    {PLAIN, "BACKFILLMAXSCHEDULES BACKFILLPROCFACTOR BFCHUNK* BFPRIORITYPOLICY",
     "BACKFILLPOLICY and BACKFILLMETRIC set the order of backfill"},
    {PLAIN, "RESERVATIONRETRYTIME JOBMAXSTARTTIME", "DEFERTIME sets when a start is tried again"},
    {PLAIN, "RESCTLPOLICY RESLIMITPOLICY", "only admins make reservations"},
    {PLAIN, "RESOURCELIMITPOLICY ENFORCERESOURCELIMITS", "Slurm enforces what a job may use"},
    {PLAIN, "WCVIOLATIONACTION", "a job is cancelled after JOBMAXOVERRUN"},
    {PLAIN, "JOBAGGREGATIONTIME MAXSLEEPITERATION NODEPOLLFREQUENCY MINDISPATCHTIME",
     "a scheduling pass runs after each event, and at every RMPOLLINTERVAL"},
    {PLAIN, "NODE*PURGETIME NODESYNCTIME NODEDOWNSTATEDELAYTIME JOBPURGETIME JOBSYNCTIME",
     "jobs and nodes are taken as Slurm reports them"},
    {PLAIN, "NODE*OVERCOMMITFACTOR", "nothing is overcommitted"},
    {PLAIN, "NODEUNTRACKEDLOADFACTOR NODEALLOCMAXPS USELOCALMACHINEPRIORITY ALLOCLOCALITYPOLICY",
     "NODEALLOCATIONPOLICY and node sets choose nodes"},
    {PLAIN, "FEATURE*HEADER", "use NODECFG"},
    {PLAIN, "NOTIFICATION* MAILPROGRAM FEEDBACKPROGRAM TOOLSDIR REMOTESTARTCOMMAND",
     "no programs are run on events; watch the log or the metrics"},
    {PLAIN, "CLIENTUIPORT UIMANAGEMENTPOLICY MCSOCKETPROTOCOL", "clients use SERVERPORT"},
    {PLAIN,
     "APIFAILURETHRESHHOLD COMPUTEHOSTS DEFAULTDOMAIN DEFAULTQMHOST DIRECTORYSERVER DISPLAYFLAGS "
     "EVENTSERVER MINADMINSTIME PLOT* QOSNAME RESOURCECOLLECTIONPOLICY RESOURCEDAEMON "
     "RESOURCEDATAFILE RESOURCELOCKFILE RESOURCEPORT RESOURCEREPORTWAIT RESOURCESAMPLEINTERVAL "
     "SERVERNAME USEJOBREGEX",
     "it is ignored"},

    {~PLAIN, "TRIGGER", "no programs are run on events"},
    {~PLAIN, "ENABLEPROFILING", "see the metrics instead"},
    {IN(SCOPE_RM),
     "NAME NMPORT LOCALDISKFS CONFIGFILE FLAGS SUBMITCMD JOBRSVRECREATE RESOURCETYPE *URL",
     "it is ignored"},
    {IN(SCOPE_CLIENT), "CSALGO AUTHTYPE AUTH", "RMCFG's AUTHTYPE sets how requests are signed"},
    {IN(SCOPE_ADMIN), "NAME SERVICES", "each level has the rights of ADMIN1, ADMIN2 or ADMIN3"},
    {IN(SCOPE_SCHED), "FLAGS FBSERVER HOMEDIR NAME", "it is ignored"},
    {IN(SCOPE_CLASS), "DEFAULT.*",
     "Slurm fills in a job's defaults; see DefaultTime in slurm.conf"},
    {IN(SCOPE_CLASS), "HOSTLIST PARTITION", "a class has the nodes of its Slurm partition"},
    {IN(SCOPE_CLASS), "PRIORITYF", "NODECFG's PRIORITYF ranks nodes for every class"},
    {IN(SCOPE_QOS), "REQUESTGEOMETRY", "it is ignored"},
    {IN_CREDENTIALS, "ALIST ADEF", "a job has the account that Slurm gave it"},
    {IN(SCOPE_NODE), "GRES", "a node's GRES come from Slurm's gres.conf"},
    {IN(SCOPE_NODE), "FRAME SLOT NODETYPE MAXPROC* MAXPE*", "it is ignored"},
    {IN(SCOPE_STANDING), "PRIORITY", "reservations may overlap, and none replaces another"},
    {IN(SCOPE_STANDING), "OWNER", "only admins change reservations"},
    {IN(SCOPE_STANDING), "TPN MINTASKS MAXTASKS MINLOAD MAXLOAD IDLETIME",
     "TASKCOUNT and RESOURCES set the size of a reservation"},
    {IN(SCOPE_STANDING), "TIMELOGIC", "a job within MAXTIME is always admitted"},
    {IN(SCOPE_STANDING), "CHARGEACCOUNT JOBATTRLIST NAME PROCLIMIT TASKLIMIT", "it is ignored"},
};

bool name_matches_any(const char *patterns, const char *name)
{
    while (*patterns) {
        char pattern[64] = "";
        size_t length = strcspn(patterns, " ");
        memcpy(pattern, patterns, length);
        if (fnmatch(pattern, name, FNM_CASEFOLD) == 0)
            return true;
        patterns += length + (patterns[length] == ' ');
    }
    return false;
}

static const char *find_remark(const struct remark *remarks, size_t count, enum scope scope,
                               const char *name)
{
    for (size_t i = 0; i < count; i++)
        if ((remarks[i].scopes & IN(scope)) && name_matches_any(remarks[i].patterns, name))
            return remarks[i].text;
    return NULL;
}

/* SRDAYS and RMHOST are the attributes DAYS and HOST on lines of their own. */
static const char *strip_old_prefix(enum scope *scope, const char *name)
{
    if (*scope != SCOPE_GLOBAL)
        return name;
    if (strncasecmp(name, "SR", 2) == 0)
        *scope = SCOPE_STANDING;
    else if (strncasecmp(name, "RM", 2) == 0)
        *scope = SCOPE_RM;
    return *scope == SCOPE_GLOBAL ? name : name + 2;
}

const struct parameter *alias_resolve(enum scope *scope, const char *name)
{
    const struct parameter *found = parameter_find(*scope, name);
    if (found)
        return found;
    if (*scope == SCOPE_GLOBAL && (found = parameter_find(SCOPE_BUCKET, name))) {
        *scope = SCOPE_BUCKET;
        return found;
    }

    enum scope real_scope = *scope;
    name = strip_old_prefix(&real_scope, name);
    found = parameter_find(real_scope, name);
    for (size_t i = 0; !found && i < COUNT_OF(aliases); i++) {
        if (aliases[i].scope == real_scope && strcasecmp(aliases[i].name, name) == 0) {
            real_scope = aliases[i].real_scope;
            found = parameter_find(real_scope, aliases[i].real_name);
        }
    }
    if (found)
        *scope = real_scope;
    return found;
}

const char *alias_unsupported(enum scope scope, const char *name)
{
    name = strip_old_prefix(&scope, name);
    return find_remark(unsupported, COUNT_OF(unsupported), scope, name);
}

const char *alias_correction(enum scope scope, const char *name)
{
    return find_remark(corrections, COUNT_OF(corrections), scope, name);
}
