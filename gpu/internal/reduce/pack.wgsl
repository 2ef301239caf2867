// Packs the groups that have rows: each one's key digits, then the cells that the host
// reads, then its rounded sums. The state's header counts them, and each one's first cell
// becomes its number, from 1.

{{template "common.wgsl"}}
@group(0) @binding(1) var<storage, read_write> state: array<atomic<u32>>;
@group(0) @binding(2) var<storage, read_write> result: array<u32>;
{{if .Pack.LeastScore}}@group(0) @binding(3) var<storage, read> scores: array<u32>;{{end}}

fn word(at: u32) -> u32 { return atomicLoad(&state[at]); }

{{if .Pack.Rounded}}{{template "rounding.wgsl"}}{{end}}

fn write_group(slot: u32, place: u32) {
	var at = HEADER + place * packed_words();
	for (var d = 0u; d < key_digits(); d++) {
		result[at] = {{if .Hashed}}word(HEADER + slot * key_digits() + d) - 1u{{else}}slot{{end}};
		at++;
	}
	{{- range .Pack.Copied}}
	for (var plane = {{.First}}; plane < {{.End}}; plane += slots()) {
		result[at] = word(plane + slot);
		at++;
	}
	{{- end}}
	{{- range .Pack.Rounded}}{{$r := .}}
	{
		var words: array<u32, 5>;
		{{- range 5}}
		words[{{.}}] = {{if lt . $r.Words}}word({{$r.Value}} + {{.}}u * slots() + slot){{else}}sign_of(words[{{sub . 1}}]){{end}};
		{{- end}}
		let sum = leading_bits(words, {{.Exponent}});
		let rounded = {{if .Count}}round_mean(sum, word({{.Count}} + slot), {{.Divisor}}){{else}}round_sum(sum){{end}};
		result[at] = rounded.x;
		result[at + 1u] = rounded.y;
		at += 2u;
	}
	{{- end}}
}

// A workgroup counts its groups first, and then adds to the header once for them all.
var<workgroup> packed: atomic<u32>;
var<workgroup> kept_back: atomic<u32>;
var<workgroup> first_place: u32;

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
	let slot = item(group, lane);
	var wanted = false;
	if slot < slots() {
		wanted = word(start() + slot) != 0u;
	}
	{{- with .Pack.LeastScore}}
	if wanted {
		wanted = (scores[slot] ^ 0x80000000u) >= {{.}};
		if !wanted {
			atomicAdd(&kept_back, 1u);
			atomicStore(&state[start() + slot], 0u);
		}
	}
	{{- end}}
	var place = 0u;
	if wanted {
		place = atomicAdd(&packed, 1u);
	}
	workgroupBarrier();
	if lane == 0u {
		first_place = atomicAdd(&state[1], atomicLoad(&packed));
		atomicAdd(&state[2], atomicLoad(&kept_back));
	}
	workgroupBarrier();
	if wanted {
		place += first_place;
		write_group(slot, place);
		atomicStore(&state[start() + slot], place + 1u);
	}
}
