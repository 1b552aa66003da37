// What the console reads of the API's answers. openapi.json has the whole.

interface Session { name: string; roles: string[]; location_id: string; editing: boolean }

interface Status {
  health: "healthy" | "needs attention" | "unhealthy"; attention: string[];
  healthy: boolean; problems: string[]; warnings: string[]; version: string; started: string; parked: number;
  sources: { name: string; type: string; last_success: string | null; activity: string[] }[];
}

interface Tally { name: string; runs: number; failures: number; microseconds: number }

interface Stats {
  flows: (Tally & { steps: (Tally & { depth: number })[] })[];
  sources: { name: string; outcomes: Record<string, number>; faults: string[]; overdue: boolean }[];
  disk: { free: number; size: number };
}

interface Sample { time: number; done: number; failed: number; backlog: number }

interface Run {
  time: string; name: string; source: string; flows: string; outcome: string; detail: string; transaction_id: string;
  microseconds: number; site?: string;
  steps: { flow: string; step: string; microseconds: number; depth: number; runs: number; failures: number }[];
}

interface Queue {
  name: string; purpose: string; mode: string; depth: number; bytes: number; oldest: string | null;
  max_depth: number | null;
}

type MessageHeaders = Record<string, string | number | boolean>;

interface Envelope { id: string; created: string; size: number; priority: number; leased?: boolean; headers: MessageHeaders }

interface Flow {
  name: string; state: string; guarantee: string | null; file: string; triggers: string[]; last_good: boolean;
  faults: string[];
}

interface Step {
  name: string; activity: string; when: string | null; parameters: Record<string, string>;
  text?: string; calls?: string; branches?: boolean; steps?: Step[];
}

interface FlowDetail extends Flow {
  because: string; when: string | null; adapters: string[];
  steps: Step[]; called: { name: string; steps: Step[] }[];
}

interface Draft { file: string; revision: string; text: string }

interface Fault { line: number; message: string }

interface Entry {
  id: number; time: string; state: string; name: string; source: string; flow: string; step: string; reason: string;
  queue: string; site?: string;
}

interface EntryDetail extends Entry { size: number; headers: MessageHeaders }

interface SitePlugin {
  name: string; version: string; state: string; shipped: boolean; notes: string[]; isolated: boolean; rights?: string[];
  process?: { memory_bytes: number; memory_limit_bytes: number; cpu_seconds: number; restarts: number };
}

interface PluginDetail extends SitePlugin {
  can_roll_back: boolean; activities?: string[]; adapters?: string[]; flows?: string[];
}

interface Declaration {
  name: string; aliases: string[]; plugin: string; summary: string; details: string; guarantee: string;
  short_name: string; takes: string[] | null; gives: string[] | null;
  parameters: {
    name: string; type: string; help: string; default: string | null; choices: string[]; required: boolean;
    secret: boolean; locked: boolean; guarded: boolean; numbered: boolean; prefixed: boolean;
  }[];
}

interface Version { version: number; time: string; in_force: boolean }

interface PolledEvent {
  category: string; event: string; api: string; key: string; manual: string; interval: string;
  last_check: number | null; pending: boolean; guarantee: string;
}

interface Sequence { adapter: string; next: number }

type Counts = Record<string, number>;

interface Site {
  name: string; state: string; last_seen: string | null; groups: string[]; to_site: number; from_site: number | null;
  parked: number | null; version: string | null; features: string[]; drift: string[]; reasons: string[];
}

interface Sites { total: number; drifted: number; matching: number; groups: Counts; states: Counts; sites: Site[] }

interface SiteDetail extends Site {
  last_reasons?: string[]; variables: Record<string, string>; plugins: { name: string; version: string; state: string }[];
}

interface Findings { answered: number; unanswered: { site: string; no_answer: string }[]; cut_short: boolean }

interface Send { send: number; name: string; time: string; to: string; size: number; total: number; waiting: number; transaction_id: string }

interface SendDetail extends Send {
  states: Counts; sites: { name: string; state: string; time: string | null; site_state: string | null; reason: string }[];
}

interface Rollout {
  rollout: number; feature: string; version: string; to: string; started: string; state: string; wave: number; waves: number;
  reason: string;
}

interface RolloutDetail extends Rollout {
  soak: number; total: number; failed: number; states: Counts; by_wave: Counts[];
  sites: { name: string; wave: number; state: string; failed: boolean; holds_up: boolean; skipped: boolean; detail: string }[];
}
