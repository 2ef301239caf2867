// Counts, for each target of a selection, the rows that agree with the digits
// that are settled, by their next digit. The counts are in state, and the
// targets' codes in lookups.
{{$size := .Select.Size}}{{$targets := .Select.Targets}}
{{template "rows.wgsl" .}}
{{template "code.wgsl" .}}
{{template "selection.wgsl"}}

var<private> replica: u32;
// The group of the last row, and the codes of its targets.
var<private> held_group: u32;
{{- range $targets}}
var<private> code{{.}}: Wide;
// Equal digits come in runs, which each take one atomic addition.
var<private> run_bin{{.}}: u32;
var<private> run{{.}}: u32;
{{- end}}

fn agree(a: Wide, b: Wide) -> bool {
	let differing = (a ^ b) & settled();
	return (0u{{range $size}} | differing[{{.}}]{{end}}) == 0u;
}

fn add_run(bin: u32, length: u32) {
	if length != 0u {
		atomicAdd(&state[replica + bin], length);
	}
}

fn visit(row: Row, index: u32) {
	let group = row.value1.x;
	if !row.present | (group == 0u) {
		return;
	}
	let first = (group - 1u) * {{$targets}}u;
	if group != held_group {
		held_group = group;
		{{- range $t := $targets}}{{range $size}}
		code{{$t}}[{{.}}] = lookups[(first + {{$t}}u) * {{$size}}u + {{.}}u];
		{{- end}}{{end}}
	}
	let code = code_of(row.value0);
	{{- range $t := $targets}}
	// A target that agrees with the one before it shares that one's counts.
	if agree(code, code{{$t}}){{if $t}} & !agree(code{{$t}}, code{{sub $t 1}}){{end}} {
		let bin = first_bin(first + {{$t}}u) + (bits31(code, shift()) & ((1u << digit_bits()) - 1u));
		if bin != run_bin{{$t}} {
			add_run(run_bin{{$t}}, run{{$t}});
			run_bin{{$t}} = bin;
			run{{$t}} = 0u;
		}
		run{{$t}}++;
	}
	{{- end}}
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
	replica = group.x % replicas() * replica_words();
	scan(group.x, lane);
	{{- range $targets}}
	add_run(run_bin{{.}}, run{{.}});
	{{- end}}
}
