// Packs the groups that have rows: each one's key digits, then its cells.

{{template "common.wgsl"}}
@group(0) @binding(1) var<storage, read> state: array<u32>;

struct Result { full: u32, groups: atomic<u32>, unused: vec2<u32>, words: array<u32> }
@group(0) @binding(2) var<storage, read_write> result: Result;

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
	let slot = item(group, lane);
	if slot >= slots() || state[start() + slot] == 0u {
		return;
	}
	let digits = params[2].x;
	let words = params[2].y;
	let at = atomicAdd(&result.groups, 1u) * (digits + words);
	for (var d = 0u; d < digits; d++) {
		result.words[at + d] = {{if .Hashed}}state[HEADER + d * slots() + slot] - 1u{{else}}slot{{end}};
	}
	for (var w = 0u; w < words; w++) {
		result.words[at + digits + w] = state[start() + w * slots() + slot];
	}
}
