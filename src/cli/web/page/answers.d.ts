// answers.d.ts - the daemon's answers, as far as the page reads them. wikiquery(1) has every key.

interface Fresh {
    now: number;
    poll_time: number | null;
    stale: boolean;
    stale_reason?: string;
    /** Its pages come from different passes. */
    shifted: boolean;
}

interface Reason { code: string; text: string; never?: boolean; other_job?: string }
interface NodeVerdict { code: string; text: string; nodes: number; node_list?: string }

interface Advice {
    options: string;
    time_limit_seconds?: number;
    nodes?: number;
    tasks?: number;
    memory_per_node_mb?: number;
    memory_per_cpu_mb?: number;
    partition?: string;
}

/** What a waiting job and a trial have in common. */
interface Outlook {
    reason: Reason;
    time_limit_seconds: number;
    start: {time: number; promised: boolean} | null;
    likely_start_time?: number | null;
    start_by_time?: number | null;
    promised_start_time?: number | null;
    request?: Record<string, string | number | boolean>;
    would_start_now_if?: Advice[];
    node_verdicts?: NodeVerdict[];
    limit_filled_by?: string[];
    limit_clears_time?: number | null;
}

interface Job extends Outlook {
    id: string;
    name: string;
    state: string;
    standing: string;
    user: string;
    account: string;
    partition: string;
    qos: string;
    position?: number | null;
    nodes: number;
    cpus: number;
    node_list?: string;
    run_seconds: number;
    submit_time: number;
    end_time: number | null;
    resume_time?: number | null;
    later_array_tasks?: number;
    het_job?: {id: string; offset: number; size: number};
    outcome?: string;
}

interface Status extends Fresh {
    ok: boolean;
    version: string;
    shadow: boolean;
    paused: boolean;
    start_time: number;
    poll_error: string | null;
    store_error: string | null;
    passes: number;
    fallback: {text: string} | null;
    last_pass: {poll_seconds: number; plan_seconds: number; cycle_seconds: number};
    counters: Record<"starts" | "backfilled_starts" | "refusals" | "failed_polls" | "rejected_plans" |
        "preemptions", number>;
    estimates?: {scored: number; held: number};
    reasons?: Record<string, number>;
    nodes?: {up: number; drained: number; down: number};
    cpus?: {up: number; used: number};
}

interface Priority {
    priority: number;
    adjustment: number;
    slurm?: {tier: number; priority: number; nice: number; factors: Record<string, number>};
    components: Record<string, {points: number; parts: Record<string, {points: number}>}>;
}

interface Wait {
    cpus: number;
    nodes: number;
    time_limit_seconds: number;
    starts_now: boolean;
    likely_wait_seconds: number | null;
    wait_bound_seconds: number | null;
    reason: Reason;
}

interface Limit {
    parameter: string;
    used: number | null;
    soft: number;
    hard: number;
    tres?: string | null;
    member?: string | null;
    unit?: string;
}

/** The optional keys are those of one of Slurm's associations. */
interface LimitHolder {
    kind: string;
    name: string;
    user?: string | null;
    limits: Limit[];
    id?: number;
    parent_id?: number;
    depth?: number;
    partition?: string | null;
    normalized_shares?: number | null;
    effective_usage?: number | null;
    fairshare?: number | null;
}

interface Share { kind: string; name: string; percent: number; target: number | null; target_kind: string }

interface Demand { partition: string; queued: number; blocked: number; behind_reservation: number }

/** plan_answer.c describes these. */
type PlanRow =
    ["node", number, string, string, string, number, string, string, number, number] |
    ["running" | "planned" | "suspended" | "reservation", string, string, string, string, string,
        number, number, number[]];

interface Answers {
    status: Status;
    queue: Fresh & {
        jobs: Job[];
        total: number;
        counts: {active: number; queued: number; blocked: number};
        partial?: boolean;
    };
    finished: Fresh & {jobs: Job[]};
    job: Fresh & Job & {
        task_map: Record<string, number>;
        events: {time: number; text: string}[];
        dependency?: string;
        bypass_count?: number;
        queue_length?: number;
    };
    priorities: Fresh & {jobs: Priority[]};
    plan: Fresh & {plan_time: number; partly_private: boolean; demand?: Demand[]; rows: PlanRow[]};
    limits: Fresh & {credentials: LimitHolder[]; slurm_limits_enforced?: boolean};
    fairshare: Fresh & {credentials: Share[]};
    partitions: Fresh & {partitions: {name: string}[]};
    free: Fresh & {
        partition?: string | null;
        table?: Wait[];
        windows?: {seconds: number | null; cpus: number; nodes: number}[];
        cpus_allowed: number | null;
        reason: Reason;
    };
    try: Fresh & Outlook & {starts_now: boolean; task_map: Record<string, number>; warnings: string[];
        components?: (Outlook & {task_map: Record<string, number>})[]};
    doctor: {checks: {check: string; result: string; text: string; fix: string | null}[]};
}
