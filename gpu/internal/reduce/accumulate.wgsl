// Merges the term of each kept row of a segment into its group's cells.

{{template "rows.wgsl" .}}
{{template "combine" .}}
{{template "atomics" list . "state"}}
{{template "terms.wgsl" .}}

// Where this workgroup's replica of the cells starts.
var<private> replica: u32;

{{if .TableWords}}
// The copies of a word are adjacent, so that they lie in different banks.
var<workgroup> table: array<atomic<u32>, {{.TableWords}}>;
var<private> own_copy: u32;
{{template "atomics" list . "table"}}

fn deposit(slot: u32, cells: Cells) { merge_table(slot * copies() + own_copy, slots() * copies(), cells); }

fn flush_table(lane: u32) {
	for (var slot = lane; slot < slots(); slot += {{.Threads}}u) {
		var partial = Cells();
		for (var i = 0u; i < copies(); i++) {
			let each = (i + lane) & (copies() - 1u);
			partial = combine(partial, load_table(slot * copies() + each, slots() * copies()));
		}
		merge_state(replica + slot, slots(), partial);
	}
}
{{else}}
fn deposit(slot: u32, cells: Cells) { merge_state(replica + slot, slots(), cells); }
{{end}}

{{if .Runs}}
var<private> run: Cells;
var<private> run_slot: u32;
var<private> run_leaders: Leaders;
{{- if .Digits}}
var<private> run_key: Key;

// A deposit waits for memory several times, and so do the threads that run in step with
// this one. So a run that has ended is kept until they all deposit theirs, unless another
// ends first.
const ROWS_PER_DEPOSIT = 16u;
var<private> ended: Cells;
var<private> ended_slot: u32;
var<private> has_ended: bool;
var<private> visits: u32;
{{- end}}

fn visit(row: Row, index: u32) {
	let is_kept = kept(row);
	{{- if .Digits}}
	let key = key_of(row);
	let starts_run = is_kept & (false{{range $d, $_ := .Digits}} | (key[{{$d}}] != run_key[{{$d}}]){{end}});
	visits++;
	if has_ended & (starts_run | (visits % ROWS_PER_DEPOSIT == 0u)) {
		deposit(ended_slot, ended);
		has_ended = false;
	}
	if starts_run {
		ended = run;
		ended_slot = run_slot;
		has_ended = true;
		run = Cells();
		run_key = key;
		run_slot = locate(key);
		run_leaders = leaders_of(run_slot);
	}
	{{- end}}
	if is_kept {
		run = combine(run, term_of(row, run_leaders));
	}
}
{{else}}
fn visit(row: Row, index: u32) {
	if kept(row) {
		let slot = locate(key_of(row));
		deposit(slot, term_of(row, leaders_of(slot)));
	}
}
{{end}}

@compute @workgroup_size({{.Threads}})
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
	replica = start() + group.x % replicas() * replica_words();
	{{- if .TableWords}}
	own_copy = lane & (copies() - 1u);
	{{- end}}
	{{- if and .Runs .Digits}}
	run_key[0] = ~0u;
	{{- else if .Runs}}
	run_leaders = leaders_of(0u);
	{{- end}}
	{{- if .Guarded}}
	if atomicLoad(&state[0]) == 0u {
		scan(group.x, lane);
	}
	{{- else}}
	scan(group.x, lane);
	{{- end}}
	{{- if and .Runs .Digits}}
	if has_ended {
		deposit(ended_slot, ended);
	}
	{{- end}}
	{{- if .Runs}}
	deposit(run_slot, run);
	{{- end}}
	{{- if .TableWords}}
	workgroupBarrier();
	flush_table(lane);
	{{- end}}
}
