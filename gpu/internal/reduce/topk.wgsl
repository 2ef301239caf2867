// Settles one word of the k greatest codes of each group, whose higher words are settled.
// The state has the codes, group by group and the greatest first.
{{$size := .Select.Size}}{{$word := .Select.Word}}
{{template "rows.wgsl" .}}
{{template "code.wgsl" .}}

fn places() -> u32 { return params[3].x; }

// The previous row's group, and what the last of its places held a moment ago. Places only
// rise, so a row that does not beat that can be dropped.
var<private> held_group: u32;
var<private> last: Wide;

fn load_place(at: u32) -> Wide {
	var code: Wide;
	{{- range $size}}{{if ge . $word}}
	code[{{.}}] = atomicLoad(&state[at + {{.}}u]);
	{{- end}}{{end}}
	return code;
}

fn visit(row: Row, index: u32) {
	let group = row.value1.x;
	if !row.present | (group == 0u) {
		return;
	}
	let end = group * places() * {{$size}}u;
	if group != held_group {
		held_group = group;
		last = load_place(end - {{$size}}u);
	}
	let code = code_of(row.value0);
	var beats_last = false;
	{{- range $size}}{{if ge . $word}}
	beats_last = select(code[{{.}}] > last[{{.}}], beats_last, code[{{.}}] == last[{{.}}]);
	{{- end}}{{end}}
	if !beats_last {
		return;
	}
	// Each place that has the row's higher words keeps the greater word, and passes the
	// other on. In whatever order threads do that, the places end up sorted.
	var word = code[{{$word}}];
	for (var at = end - places() * {{$size}}u; at < end; at += {{$size}}u) {
		let held = load_place(at);
		if (word > held[{{$word}}]){{range $size}}{{if gt . $word}} & (code[{{.}}] == held[{{.}}]){{end}}{{end}} {
			word = min(word, atomicMax(&state[at + {{$word}}u], word));
		}
	}
	last = load_place(end - {{$size}}u);
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
	scan(group.x, lane);
}
