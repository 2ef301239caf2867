// What every kernel has: its parameters, and its thread's number in the grid.

@group(0) @binding(0) var<uniform> params: array<vec4<u32>, 256>;

fn rows() -> u32 { return params[0].x; }
fn workgroups() -> u32 { return params[0].y; }
fn slots() -> u32 { return params[0].z; }
// Where the pass's first plane is in the state's first replica.
fn start() -> u32 { return params[0].w; }
fn replicas() -> u32 { return params[1].x; }
fn replica_words() -> u32 { return params[1].y; }
// The copies of the workgroup's table: a power of two.
fn copies() -> u32 { return params[1].z; }
fn seed() -> u32 { return params[1].w; }
// The dispatch's share of the rows, in fours.
fn first_quad() -> u32 { return params[2].x; }
fn end_quad() -> u32 { return params[2].y; }
// The size of a group's key, and of all that is packed of it.
fn key_digits() -> u32 { return params[2].z; }
fn packed_words() -> u32 { return params[2].w; }

const HEADER = 4u;

fn item(group: vec3<u32>, lane: u32) -> u32 { return (group.y * 32768u + group.x) * 256u + lane; }
